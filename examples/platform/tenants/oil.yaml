apiVersion: croft.dev/v1
kind: Tenant
metadata:
  name: oil
spec:
  owners:
  - {kind: Group, name: oil-devs}
  members:
  - {kind: Group, name: auditors, roles: [view]}
  namespaces:
    names: [oil-prod]
    max: 5
    labels: {cost-centre: "42"}
  # One pool, for all of the tenant's namespaces together.
  quotas:
  - name: main
    hard: {pods: "20", requests.cpu: "2", requests.memory: 2Gi}
  network:
    isolation: Tenant
    allowFrom:
    - namespaces:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  rules:
    images: {allow: [docker.io/library/*, quay.io/oil/*]}
    hostnames: {allow: ["*.oil.example.com"]}
    services: {allow: [ClusterIP]}
  # A quota on requests refuses a container that makes none, so give each a default.
  resources:
  - object:
      apiVersion: v1
      kind: LimitRange
      metadata: {name: defaults}
      spec:
        limits:
        - type: Container
          defaultRequest: {cpu: 10m, memory: 32Mi}
---
# In a tenant's namespace a Sync runs as the tenant. With only a path, it takes the
# revision of the Sync that applied it, and may read that path and what it includes.
apiVersion: croft.dev/v1
kind: Sync
metadata:
  name: shop
  namespace: oil-prod
spec:
  source:
    path: apps/oil
    include: [apps/base]
