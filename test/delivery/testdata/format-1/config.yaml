defaultServiceAccount: deployer
watchNamespaces: [a, b]
mirrors:
  https://git.example.com/acme: https://git.example.com/mirrors/acme
credentials:
- {url: "https://git.example.com/oil", secretName: oil-key, tenants: [oil]}
workloads:
  images: [{from: registry.example.com, to: mirror.example.com/hub}]
  pullSecrets: [mirror-login]
limits: {renderTimeout: 2m, maxSourceSize: 512Mi}
tenancy:
  allowImages: [registry.example.com/mesh/*]
  allowFromNamespaces: [{matchLabels: {role: ingress}}]
  defaultIsolation: Tenant
  fluxLockedDown: true
