apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: oil
  namespace: argocd
  annotations: {argocd.argoproj.io/sync-wave: "-1"}
spec:
  sourceRepos: ["https://git.example.com/platform/*"]
  destinations:
  - {server: "https://kubernetes.default.svc", namespace: oil-*}
  namespaceResourceBlacklist:
  - {group: "", kind: ResourceQuota}
  - {group: networking.k8s.io, kind: NetworkPolicy}
