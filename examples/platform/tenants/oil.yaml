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
