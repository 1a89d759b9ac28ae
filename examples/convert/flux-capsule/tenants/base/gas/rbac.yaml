apiVersion: v1
kind: Namespace
metadata:
  name: gas
  labels: {toolkit.fluxcd.io/tenant: gas}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: gas, namespace: gas}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: gas-reconciler, namespace: gas}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
- {kind: ServiceAccount, name: gas, namespace: gas}
