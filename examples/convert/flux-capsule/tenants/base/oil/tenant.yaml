apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata: {name: oil}
spec:
  owners:
  - {kind: Group, name: oil-devs}
  - {kind: ServiceAccount, name: "system:serviceaccount:oil-gitops:reconciler"}
  namespaceOptions:
    quota: 5
  containerRegistries:
    allowed: [registry.example.com]
  resourceQuotas:
    items:
    - hard: {pods: "10"}
  networkPolicies:
    items:
    - podSelector: {}
      ingress:
      - from:
        - namespaceSelector:
            matchLabels: {capsule.clastix.io/tenant: oil}
---
apiVersion: v1
kind: Namespace
metadata: {name: oil-gitops}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: reconciler
  namespace: oil-gitops
  annotations: {capsule.addon.fluxcd/enabled: "true"}
