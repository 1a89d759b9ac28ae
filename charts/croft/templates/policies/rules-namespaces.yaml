{{- if include "croft.tenancy" . }}
# A namespace that is being created carries no rules yet: the webhook that admits it checks these.
{{ include "croft.policy" (list . "croft-rules-namespaces") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [namespaces, namespaces/status, namespaces/finalize]}
  matchConditions:
  - name: not-platform
    expression: "!{{ include "croft.cel.platform" . }}"
  variables:
  - name: rules
    expression: oldObject.metadata.?annotations.orValue({})
  - name: tenant
    expression: "'tenant ' + object.metadata.labels['croft.dev/tenant']"
  - name: problems
    expression: >-
      {{- include "croft.cel.metadata" "namespace" | nindent 6 }}
  {{- include "croft.rules.validations" . | nindent 2 }}
---
{{ include "croft.rules.bindings" (list . "croft-rules-namespaces") }}
{{- end }}
