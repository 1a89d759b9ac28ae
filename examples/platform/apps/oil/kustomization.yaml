apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../base
- settings.yaml
- staging.yaml
replicas:
- {name: web, count: 2}
