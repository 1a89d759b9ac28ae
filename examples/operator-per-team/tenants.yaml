apiVersion: croft.dev/v1
kind: Tenant
metadata:
  name: oil
spec:
  owners: [{kind: Group, name: oil-devs}]
  namespaces: {names: [oil-prod]}
---
apiVersion: croft.dev/v1
kind: Tenant
metadata:
  name: gas
spec:
  owners: [{kind: Group, name: gas-devs}]
  namespaces: {names: [gas-prod]}
