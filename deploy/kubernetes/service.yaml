apiVersion: v1
kind: Service
metadata:
  name: linkcast
spec:
  clusterIP: None
  # The metrics matter most while it is catching up or has lost its broker.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: linkcast
  ports:
    - name: metrics
      port: 9464
      targetPort: metrics
