apiVersion: configsync.gke.io/v1beta1
kind: RepoSync
metadata: {name: repo-sync, namespace: oil}
spec:
  git: {repo: "https://git.example.com/platform/config", branch: main, dir: teams/oil, auth: none}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: repo-sync, namespace: oil}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects:
- {kind: ServiceAccount, name: ns-reconciler-oil, namespace: config-management-system}
