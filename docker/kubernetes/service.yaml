# Headless: the name resolves to every ready pod, and clients deal the work among them. Behind one
# virtual address a trainer would use a single replica.
apiVersion: v1
kind: Service
metadata:
  name: sparsefeed
  labels:
    app.kubernetes.io/name: sparsefeed
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: sparsefeed
  ports:
    - name: grpc
      port: 7411
    - name: http
      port: 7412
