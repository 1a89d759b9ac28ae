# What the hub applies to itself. Try it with: croft up examples/fleet --clusters 2
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- addons.yaml
- oil.yaml
