apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sparsefeed
  labels:
    app.kubernetes.io/name: sparsefeed
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: sparsefeed
