# Servers keep no state and know nothing of each other, so they need no StatefulSet.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sparsefeed
  labels:
    app.kubernetes.io/name: sparsefeed
spec:
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: sparsefeed
  strategy:
    rollingUpdate:
      maxSurge: 0 # so that an update needs no room for another pod
      maxUnavailable: 1
  # Clients look for new replicas every ten seconds.
  minReadySeconds: 15
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sparsefeed
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 15
      # No fsGroup, which may change the group of every data file. For data that only a group can
      # read, add supplementalGroups.
      securityContext:
        runAsNonRoot: true
        runAsUser: 7411
        runAsGroup: 7411
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: sparsefeed
      containers:
        - name: server
          image: sparsefeed
          ports:
            - name: grpc
              containerPort: 7411
            - name: http
              containerPort: 7412
          resources:
            requests:
              cpu: "4"
              memory: 8Gi
            limits:
              cpu: "4"
              memory: 8Gi
          # Both paths answer plain HTTP without credentials, also when TLS is on.
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
              readOnly: true
            - name: config
              mountPath: /etc/sparsefeed
              readOnly: true
            - name: secrets
              mountPath: /run/secrets/sparsefeed
              readOnly: true
            - name: cache
              mountPath: /var/cache/sparsefeed
      volumes:
        # Remote files, and compressed ones unpacked. Keep it above cache_size, or the pod is evicted.
        - name: cache
          emptyDir:
            sizeLimit: 110Gi
        - name: data
          persistentVolumeClaim:
            claimName: training-data
            readOnly: true
        - name: config
          configMap:
            name: sparsefeed
        - name: secrets
          secret:
            secretName: sparsefeed-server
