# Name your image below and your brokers in settings.env, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - service.yaml
  - statefulset.yaml

images:
  - name: linkcast
    newName: linkcast
    newTag: 0.1.0

# The generated name has a hash of the settings, so a change restarts the pod.
configMapGenerator:
  - name: linkcast
    envs: [settings.env]

labels:
  - pairs:
      app.kubernetes.io/name: linkcast
