# The servers of ../kubernetes on a bucket, with no volume of data. See docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - ../kubernetes
  - network-policy.yaml

patches:
  - path: deployment.yaml
