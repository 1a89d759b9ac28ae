apiVersion: v1
kind: Namespace
metadata:
  name: gas-reports
  labels:
    croft.dev/tenant: gas
---
apiVersion: batch/v1
kind: Job
metadata:
  name: first-report
  namespace: gas-reports
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: report
        image: busybox:1.37
        command: [echo, all meters read]
        resources:
          requests: {cpu: 10m, memory: 8Mi}
