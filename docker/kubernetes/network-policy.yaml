# Who may reach the servers. With data on a volume they start no connections, so none is allowed
# out. The kubelet's probes and `kubectl port-forward` pass any policy.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sparsefeed
  labels:
    app.kubernetes.io/name: sparsefeed
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: sparsefeed
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: grpc
      from:
        - podSelector: {} # all of this namespace
        - namespaceSelector:
            matchLabels:
              sparsefeed/trainers: "true"
    - ports:
        - port: http
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring # where Prometheus runs
