apiVersion: croft.dev/v1
kind: Tenant
metadata:
  name: gas
spec:
  owners:
  - {kind: User, name: lead@gas.example.com}
  - {kind: ServiceAccount, namespace: gas-prod, name: ci}
  quotas:
  - name: main
    hard: {pods: "10"}
  network:
    isolation: Namespace
  # Warn lets a team try its rules. What breaks them shows in the Tenant's status.
  rules:
    mode: Warn
    images: {allow: [redis, busybox]}
---
# The label is the membership, whoever applies it and in whatever order.
apiVersion: v1
kind: Namespace
metadata:
  name: gas-prod
  labels:
    croft.dev/tenant: gas
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ci
  namespace: gas-prod
---
# For a team with a repository of its own, give source.git.url and source.secretRef.
apiVersion: croft.dev/v1
kind: Sync
metadata:
  name: meters
  namespace: gas-prod
spec:
  source:
    path: apps/gas
