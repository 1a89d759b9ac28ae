{{- define "croft.labels" -}}
app.kubernetes.io/name: croft
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "croft.selector" -}}
app.kubernetes.io/name: croft
app.kubernetes.io/component: controller
{{- end }}

{{/* CEL: the requester is a platform identity. */}}
{{- define "croft.cel.platform" -}}
authorizer.group('croft.dev').resource('tenants').check('administer').allowed()
{{- end }}

{{/* CEL: the requester may delete any namespace, as the namespace controller and the garbage collector may. */}}
{{- define "croft.cel.deleter" -}}
authorizer.group('').resource('namespaces').check('delete').allowed()
{{- end }}

{{/* A binding that enforces a policy everywhere. Takes (list $ NAME). */}}
{{- define "croft.enforce" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ index . 1 }}
  labels: {{- include "croft.labels" (index . 0) | nindent 4 }}
spec:
  policyName: {{ index . 1 }}
  validationActions: [Deny]
{{- end }}
