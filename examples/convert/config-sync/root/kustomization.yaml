apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [root-sync.yaml, namespaces.yaml, oil.yaml]
helmGlobals:
  chartHome: ../charts
helmCharts:
- name: gateway
  releaseName: gateway
  namespace: edge
  valuesInline: {greeting: hello from the root}
