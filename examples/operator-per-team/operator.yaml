# One instance of an operator in each of a tenant's namespaces, with rights there alone.
# Owners can use its account, so give it nothing that they do not hold themselves.
- op: add
  path: /spec/resources
  value:
  - object:
      apiVersion: v1
      kind: ServiceAccount
      metadata: {name: queue-operator}
  - object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata: {name: queue-operator}
      rules:
      - {apiGroups: [example.com], resources: [queues], verbs: [get, list, watch, update, patch]}
      - {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch, create, update, delete]}
  - object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: RoleBinding
      metadata: {name: queue-operator}
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: queue-operator}
      subjects: [{kind: ServiceAccount, name: queue-operator, namespace: $(croft.namespace)}]
  - object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: queue-operator}
      spec:
        selector:
          matchLabels: {app: queue-operator}
        template:
          metadata:
            labels: {app: queue-operator}
          spec:
            serviceAccountName: queue-operator
            containers:
            - name: operator
              # Put your operator here.
              image: registry.example.com/queue-operator:1.0.0
              env:
              - {name: WATCH_NAMESPACE, value: $(croft.namespace)}
              - {name: TEAM, value: $(croft.tenant)}
