# Whoever writes a Tenant can grant any role and copy any Secret, so RBAC on tenants alone is not enough.
{{ include "croft.policy" (list . "croft-tenant-writers") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [croft.dev], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: [tenants, tenants/status]}
  matchConditions:
  - name: not-platform
    expression: "!{{ include "croft.cel.platform" . }}"
  validations:
  # The garbage collector deletes, and clears its own finalizers.
  - expression: >-
      request.operation != 'CREATE' && (object == null || object.spec == oldObject.spec && object.?status == oldObject.?status) &&
      {{ include "croft.cel.deleter" . }}
    reason: Forbidden
    messageExpression: >-
      request.userInfo.username + ' may not write a Tenant: that takes the verb administer on tenants, which cluster-admins hold'
---
{{ include "croft.enforce" (list . "croft-tenant-writers") }}
