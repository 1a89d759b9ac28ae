apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: meters, namespace: gas}
spec:
  interval: 5m
  serviceAccountName: gas
  targetNamespace: gas
  path: ./apps/meters
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}
