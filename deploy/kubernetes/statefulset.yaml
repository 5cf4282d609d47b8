apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: linkcast
spec:
  # Any number: they share the users. Each holds the whole graph.
  replicas: 2
  # Under OrderedReady, an unready pod would block the update that repairs it.
  podManagementPolicy: Parallel
  serviceName: linkcast
  selector:
    matchLabels:
      app.kubernetes.io/name: linkcast
  template:
    metadata:
      labels:
        app.kubernetes.io/name: linkcast
    spec:
      # The last cycle and checkpoint take up to 25 seconds.
      terminationGracePeriodSeconds: 40
      automountServiceAccountToken: false
      # A Service named linkcast-kafka would inject LINKCAST_KAFKA_* variables, which are settings.
      enableServiceLinks: false
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: linkcast
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise each mount would open the state to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: linkcast
          image: linkcast
          args: [run]
          envFrom:
            - configMapRef:
                name: linkcast
            - secretRef:
                name: linkcast-s3
                optional: true
          env:
            - name: LINKCAST_REPLICA
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
            - name: LINKCAST_LISTEN
              value: 0.0.0.0:9464
            - name: LINKCAST_TOKEN_FILE
              value: /etc/linkcast/token/token.txt
            # A subfolder, since fsGroup makes the volume's root group-writable.
            - name: LINKCAST_STATE
              value: /var/lib/linkcast/state
          ports:
            - name: metrics
              containerPort: 9464
          # The probes that kill ask /healthz, which answers during a catch-up or a broker outage.
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 10
            timeoutSeconds: 5
          # The graph lives in memory, so size this to yours. A CPU limit would slow catching up.
          resources:
            requests: { cpu: "1", memory: 4Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: state
              mountPath: /var/lib/linkcast
            - name: sasl
              mountPath: /etc/linkcast/sasl
              readOnly: true
            - name: token
              mountPath: /etc/linkcast/token
              readOnly: true
      volumes:
        - name: token
          secret:
            secretName: linkcast-token
            defaultMode: 0440
        - name: sasl
          secret:
            secretName: linkcast-sasl
            optional: true
            defaultMode: 0440
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            # Room for three checkpoints: the previous, the newest and the one being written.
            storage: 10Gi
