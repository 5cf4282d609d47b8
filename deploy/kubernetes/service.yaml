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
---
# For queries, which any replica that is ready can answer.
apiVersion: v1
kind: Service
metadata:
  name: linkcast-api
spec:
  selector:
    app.kubernetes.io/name: linkcast
  ports:
    - name: http
      port: 9464
      targetPort: metrics
