- groups: [elasticsearch.k8s.elastic.co]
  kinds: [Elasticsearch]
  paused: &paused >-
    metadata.annotations['eck.k8s.elastic.co/managed'] == 'false' || status.isTrue('OrchestrationPaused')
  failed: status.phase == 'Invalid'
  blocked: status.phase == 'Stalled' || status.phase == 'Ready' && status.health == 'red'
  # A cluster of one node has no place for replicas, and stays yellow for ever.
  healthy: >-
    status.phase == 'Ready' && status.?availableNodes.orValue(0) >= spec.?nodeSets.orValue([]).map(n, n.?count.orValue(0)).sum() &&
    (status.health == 'green' || status.health == 'yellow' && status.availableNodes == 1)
  message: >-
    ['its phase is ' + status.phase + ', and its health ' + status.?health.orValue('unknown'), status.whyNot('ReconciliationComplete')]

- groups: [stackconfigpolicy.k8s.elastic.co, autoops.k8s.elastic.co]
  paused: *paused
  failed: status.phase in ['Invalid', 'Conflict']
  retrying: status.phase == 'Error'
  healthy: status.phase in ['Ready', 'NoMonitoredResources']

- groups: [autoscaling.k8s.elastic.co]
  kinds: [ElasticsearchAutoscaler]
  paused: *paused
  blocked: status.isFalse('Active') || status.isFalse('Healthy')
  healthy: status.isTrue('Healthy')
  message: "[status.whyNot('Active'), status.whyNot('Healthy')]"

# Kibana, Beats, Agents, Logstash and the other applications. They are red while no Pod is ready, as at their start.
- groups: ["*.k8s.elastic.co"]
  paused: *paused
  blocked: >-
    status.health == 'red' && spec.?count.orValue(1) > 0 || status.exists(field, field.endsWith('ssociationStatus') && status[field] == 'Failed')
  healthy: >-
    status.health == 'green' || spec.count == 0 && has(status.observedGeneration) ||
    !has(status.health) && status.availableNodes >= status.expectedNodes
  message: >-
    ['its health is ' + status.?health.orValue('unknown')] +
    status.filter(field, field.endsWith('ssociationStatus') && status[field] in ['Failed', 'Pending']).map(field, field + ' is ' + status[field])
