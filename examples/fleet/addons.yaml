# Each folder under addons/, on every cluster, as the platform. Canaries go first.
apiVersion: croft.dev/v1
kind: SyncSet
metadata:
  name: addons
  namespace: croft-system
spec:
  source: {path: .}
  generators:
  - product:
    - directories: {include: [addons/*]}
    - clusters: {}
  stages:
  - matchLabels: {stage: canary}
  template:
    metadata:
      name: ${dir.name}-${cluster.name}
    spec:
      cluster: ${cluster.name}
      source: {path: "${dir.path}"}
      targetNamespace: ${dir.name}
      vars: {CLUSTER: "${cluster.name}"}
