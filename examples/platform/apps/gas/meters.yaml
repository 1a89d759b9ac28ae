# Plain YAML needs no kustomization.yaml.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: meters
spec:
  selector:
    matchLabels: {app: meters}
  template:
    metadata:
      labels: {app: meters}
    spec:
      containers:
      - name: meters
        image: redis:8
        resources:
          requests: {cpu: 50m, memory: 64Mi}
