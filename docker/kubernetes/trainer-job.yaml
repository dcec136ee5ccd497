# An example of a trainer's side. The kustomization leaves it out.
apiVersion: batch/v1
kind: Job
metadata:
  name: sparsefeed-trainer
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: trainer
          image: sparsefeed-trainer:0.1.0 # where you have pushed the image
          args: [--files, "*.binpack", --steps, "1000"]
          env:
            - name: SPARSEFEED_ADDRESS
              value: sparsefeed:7411
            - name: SPARSEFEED_TOKEN_FILE
              value: /run/secrets/sparsefeed/token
          resources:
            requests:
              cpu: "1"
              memory: 2Gi
            limits:
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: token
              mountPath: /run/secrets/sparsefeed
              readOnly: true
      volumes:
        - name: token
          secret:
            secretName: sparsefeed-trainer # this trainer's token file, and nothing else
