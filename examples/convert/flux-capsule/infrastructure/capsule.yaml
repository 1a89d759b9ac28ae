apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: capsule, namespace: flux-system}
spec:
  interval: 12h
  url: https://charts.example.com/capsule
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: capsule, namespace: flux-system}
spec:
  interval: 1h
  targetNamespace: capsule-system
  chart:
    spec:
      chart: capsule
      sourceRef: {kind: HelmRepository, name: capsule}
---
apiVersion: capsule.clastix.io/v1beta2
kind: CapsuleConfiguration
metadata: {name: default}
spec:
  forceTenantPrefix: true
