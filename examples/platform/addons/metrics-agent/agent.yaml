# No label croft.dev/tenant, so tenancy leaves this namespace alone.
apiVersion: v1
kind: Namespace
metadata:
  name: monitoring
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: metrics-agent
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: metrics-agent
rules:
- apiGroups: [""]
  resources: [namespaces, nodes, pods]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: metrics-agent
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: metrics-agent}
subjects:
- {kind: ServiceAccount, name: metrics-agent, namespace: monitoring}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: metrics-agent
spec:
  selector:
    matchLabels: {app: metrics-agent}
  template:
    metadata:
      labels: {app: metrics-agent}
    spec:
      serviceAccountName: metrics-agent
      containers:
      - name: agent
        image: registry.k8s.io/kube-state-metrics/kube-state-metrics:v2.17.0
        args: ["--resources=namespaces,nodes,pods"]
        resources:
          requests: {cpu: 10m, memory: 32Mi}
