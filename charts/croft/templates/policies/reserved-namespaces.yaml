{{- if include "croft.tenancy" . }}
# Binds platform identities too: a tenant's owners would be admins of these namespaces.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: croft-reserved-namespaces
  labels: {{- include "croft.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions:
      - {key: croft.dev/tenant, operator: Exists}
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [namespaces, namespaces/status, namespaces/finalize]
  matchConditions:
  - name: joining
    expression: >-
      object.metadata.?labels[?'croft.dev/tenant'].hasValue() &&
      (oldObject == null || oldObject.metadata.?labels[?'croft.dev/tenant'] != object.metadata.?labels[?'croft.dev/tenant'])
  validations:
  - expression: >-
      !(object.metadata.name in [{{ .Release.Namespace | squote }}, 'openshift']) &&
      object.metadata.labels[?'croft.dev/instance'].orValue('') != object.metadata.name &&
      !object.metadata.name.startsWith('kube-') && !object.metadata.name.startsWith('openshift-')
    reason: Forbidden
    messageExpression: >-
      'namespace ' + object.metadata.name + ' cannot join a tenant: {{ .Release.Namespace }}, those of other instances, kube-* and openshift-* are the platform\'s; ' +
      'remove the label croft.dev/tenant'
---
{{ include "croft.enforce" (list . "croft-reserved-namespaces") }}
{{- end }}
