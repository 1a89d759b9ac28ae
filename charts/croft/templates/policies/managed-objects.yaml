apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: croft-managed-objects
  labels: {{- include "croft.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions:
      - {key: croft.dev/managed-for, operator: Exists}
    resourceRules:
    - apiGroups: [rbac.authorization.k8s.io]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE, DELETE]
      resources: ["*"]
  matchConditions:
  - name: not-platform
    expression: "!{{ include "croft.cel.platform" . }}"
  validations:
  - expression: request.operation == 'DELETE' && {{ include "croft.cel.deleter" . }}
    reason: Forbidden
    messageExpression: >-
      request.userInfo.username + ' may not change what Croft keeps for a tenant, or use its label croft.dev/managed-for; ' +
      'ask the platform to change the Tenant'
---
{{ include "croft.enforce" (list . "croft-managed-objects") }}
