resources: [kinds.yaml, tenants.yaml]
# Written once, and given to every tenant.
patches:
- target: {kind: Tenant}
  path: operator.yaml
