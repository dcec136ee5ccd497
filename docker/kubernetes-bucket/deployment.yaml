apiVersion: apps/v1
kind: Deployment
metadata:
  name: sparsefeed
spec:
  template:
    spec:
      containers:
        - name: server
          env:
            - name: SPARSEFEED_ROOTS
              value: s3://my-bucket/games
            # It is read for each request, so renewing the secret takes no restart.
            - name: AWS_SHARED_CREDENTIALS_FILE
              value: /run/secrets/sparsefeed/aws
            # For another service than AWS, add AWS_ENDPOINT_URL.
          volumeMounts:
            - mountPath: /data
              $patch: delete
      volumes:
        - name: data
          $patch: delete
