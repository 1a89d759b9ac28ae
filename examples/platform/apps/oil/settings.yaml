apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  GREETING: Welcome to the oil shop
