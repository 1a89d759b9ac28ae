apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: gateway
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/apps.git
    targetRevision: HEAD
    path: charts/gateway
    helm:
      parameters:
      - {name: greeting, value: 'hello, world'}
  destination:
    server: https://kubernetes.default.svc
    namespace: edge
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true]
