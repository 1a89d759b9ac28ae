{{/* croft install prunes, and croft uninstall deletes, by install.croft.dev/instance. */}}
{{- define "croft.labels" -}}
install.croft.dev/instance: {{ .Release.Namespace | quote }}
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

{{/* Binds a ClusterRole to the controller. Takes (list $ NAME). */}}
{{- define "croft.bind" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ index . 1 | quote }}
  labels: {{- include "croft.labels" (index . 0) | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ index . 1 | quote }}}
subjects:
- {kind: ServiceAccount, name: croft, namespace: {{ (index . 0).Release.Namespace | quote }}}
{{- end }}

{{/* Not empty if this instance has tenancy. */}}
{{- define "croft.tenancy" -}}
{{ if and .Values.tenancy.enabled (not .Values.watchNamespaces) }}yes{{ end }}
{{- end }}

{{/* Not empty if this release holds what all instances share. */}}
{{- define "croft.shared" -}}
{{ if kindIs "bool" .Values.shared | ternary .Values.shared (not .Values.watchNamespaces) }}yes{{ end }}
{{- end }}

{{/*
What is shared outlasts an uninstall: the CRDs, so that no Tenant or Sync is lost, and the policies
that guard them, so that nothing which is written meanwhile gains rights when Croft returns.
*/}}
{{- define "croft.shared.metadata" -}}
annotations:
  helm.sh/resource-policy: keep
labels:
  install.croft.dev/shared: "true"
  app.kubernetes.io/name: croft
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* croft.enforce for a shared policy. Takes (list $ NAME). */}}
{{- define "croft.shared.enforce" -}}
{{- $binding := include "croft.enforce" . | fromYaml }}
{{- $_ := set $binding "metadata" (merge (include "croft.shared.metadata" (index . 0) | fromYaml) (dict "name" (index . 1))) }}
{{- toYaml $binding }}
{{- end }}
