apiVersion: croft.dev/v1
kind: Tenant
metadata:
  name: oil
spec:
  owners:
  - {kind: Group, name: oil-devs}
  namespaces:
    names: [oil-prod]
  # The tenant exists on these members too, and its Syncs may go there and nowhere else.
  clusters:
    matchExpressions:
    - {key: stage, operator: In, values: [canary, prod]}
  rules:
    images: {allow: [docker.io/library/*]}
---
# In a tenant's namespace a SyncSet runs as the tenant, and sees only the tenant's clusters.
apiVersion: croft.dev/v1
kind: SyncSet
metadata:
  name: shop
  namespace: oil-prod
spec:
  source: {path: apps/shop}
  generators:
  - clusters: {}
  stages:
  - matchLabels: {stage: canary}
  template:
    metadata:
      name: shop-${cluster.name}
    spec:
      cluster: ${cluster.name}
      source: {path: apps/shop}
      vars: {STAGE: "${cluster.labels.stage}"}
