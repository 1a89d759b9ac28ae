apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base/oil, ../base/gas]
patches:
- target: {kind: Kustomization, name: shop}
  patch: |
    - {op: replace, path: /spec/path, value: ./apps/shop/prod}
