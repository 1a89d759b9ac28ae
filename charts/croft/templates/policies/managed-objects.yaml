{{- if include "croft.tenancy" . }}
{{- range $name, $label := dict "croft-managed-objects" "croft.dev/managed-for" "croft-tenant-resources" "croft.dev/resource-of" }}
---
{{ include "croft.policy" (list $ $name) }}
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions:
      - {key: {{ $label }}, operator: Exists}
    resourceRules:
    - {apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: ["*/*"]}
  matchConditions:
  - name: not-platform
    expression: "request.userInfo.username != 'system:apiserver' && !{{ include "croft.cel.platform" $ }}"
  variables:
  # The cluster's controllers count a quota's use, and look after resources and pass their labels on.
  - name: upkeep
    expression: {{ if eq $name "croft-managed-objects" }}request.?subResource.orValue('') == 'status'{{ else }}"true"{{ end }}
  - name: clusterWide
    expression: >-
      {{- include "croft.cel.clusterWide" $ | nindent 6 }}
  - name: deleting
    expression: request.operation == 'DELETE' && {{ include "croft.cel.deleter" $ }}
  validations:
  - expression: variables.deleting || variables.upkeep && ('system:nodes' in request.userInfo.groups || variables.clusterWide)
    reason: Forbidden
    messageExpression: >-
      request.userInfo.username + ' may not change what Croft keeps for a tenant, or use its label {{ $label }}; ' +
      'ask the platform to change the Tenant'
---
{{ include "croft.enforce" (list $ $name) }}
{{- end }}
{{- end }}
