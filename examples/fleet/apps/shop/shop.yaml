apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop, stage: "${STAGE}"}
      # To see a rollout stop at the canary, add:
      # annotations: {sandbox.croft.dev/outcome: ImagePullBackOff}
    spec:
      containers:
      - name: shop
        image: nginx:1.29
