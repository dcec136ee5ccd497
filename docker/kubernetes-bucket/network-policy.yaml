# Lets the servers look up names and speak HTTPS. Narrow `to` if the service's addresses are known.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sparsefeed-bucket
  labels:
    app.kubernetes.io/name: sparsefeed
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: sparsefeed
  policyTypes: [Egress]
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
        - {port: 443, protocol: TCP}
