apiVersion: v1
kind: Namespace
metadata: {name: edge}
---
apiVersion: helm.toolkit.fluxcd.io/v2beta1
kind: HelmRelease
metadata: {name: gateway, namespace: edge}
spec:
  interval: 1h
  dependsOn:
  - {name: capsule, namespace: flux-system}
  chart:
    spec:
      chart: ./charts/gateway
      reconcileStrategy: Revision
      sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}
  values:
    greeting: hello from ${REGION}
