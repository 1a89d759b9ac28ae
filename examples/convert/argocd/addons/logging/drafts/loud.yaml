# Argo CD reads no folder within a path unless it is told to, so this is not applied.
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  level: debug
