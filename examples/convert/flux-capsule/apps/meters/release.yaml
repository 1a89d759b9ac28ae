apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: meters}
spec:
  interval: 5m
  serviceAccountName: gas
  chart:
    spec:
      chart: ./charts/gateway
      reconcileStrategy: Revision
      sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}
