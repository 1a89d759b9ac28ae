# What the platform team applies. The folders under apps/ are applied by each tenant's own Sync.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- addons/metrics-agent
- tenants/oil.yaml
- tenants/gas.yaml
