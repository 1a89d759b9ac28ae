apiVersion: kustomize.toolkit.fluxcd.io/v1beta2
kind: Kustomization
metadata: {name: tenants, namespace: flux-system}
spec:
  interval: 10m
  dependsOn:
  - name: infrastructure
  path: ./tenants/prod
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
