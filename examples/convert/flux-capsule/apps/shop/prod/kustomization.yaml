apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: oil-prod
resources: [namespace.yaml, ../base]
