apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: shop, namespace: oil-gitops}
spec:
  interval: 5m
  path: ./apps/shop/base
  prune: true
  kubeConfig:
    secretRef: {name: reconciler-kubeconfig, key: kubeconfig}
  sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}
