apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: oil
  source:
    repoURL: https://git.example.com/platform/apps.git
    targetRevision: HEAD
    path: shop/prod
    kustomize:
      images: ["registry.example.com/web:1.1"]
  destination:
    server: https://kubernetes.default.svc
    namespace: oil-prod
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true]
