apiVersion: v1
kind: Namespace
metadata:
  name: log-shipper
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: shipper
spec:
  selector:
    matchLabels: {app: shipper}
  template:
    metadata:
      labels: {app: shipper}
    spec:
      containers:
      - name: shipper
        image: fluent/fluent-bit:4.0
        env:
        - {name: CLUSTER, value: "${CLUSTER}"}
