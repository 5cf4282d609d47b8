# Name your image below and your brokers in settings.env, then:
#   openssl rand -hex 32 > deploy/kubernetes/token.txt
#   kubectl apply -k deploy/kubernetes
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

# Queries about users need this as their bearer token. It is yours to make, so that no two clusters share one.
secretGenerator:
  - name: linkcast-token
    files: [token.txt]

labels:
  - pairs:
      app.kubernetes.io/name: linkcast
