# Needs a volume claim `training-data` and a secret `sparsefeed-server`. See docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - deployment.yaml
  - disruption-budget.yaml
  - network-policy.yaml
  - service.yaml

# Its name follows its contents, so applying a change replaces the pods one by one.
configMapGenerator:
  - name: sparsefeed
    files: [sparsefeed.toml]

images:
  - name: sparsefeed
    newName: sparsefeed # where you have pushed the image
    newTag: 0.1.0
