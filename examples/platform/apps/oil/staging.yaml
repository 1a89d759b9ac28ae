# The tenant's Sync may create namespaces of the tenant. The label is inferred.
apiVersion: v1
kind: Namespace
metadata:
  name: oil-staging
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: oil-staging
data:
  GREETING: This is staging
