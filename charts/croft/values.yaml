image:
  # No image is published yet: name one that you have pushed.
  repository: croft
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

controller:
  # False leaves out the Deployment and its Service, for a controller run elsewhere.
  enabled: true
  replicas: 1
  # Receive push webhooks on port 80 of the Service.
  pushWebhooks: false
  # More flags of croft controller, such as its limits.
  extraArgs: []
  resources:
    requests: {cpu: 50m, memory: 128Mi}

# Handle the Syncs of these namespaces only. Empty means all.
watchNamespaces: []

nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
