{{- if not (or .Values.delivery.enabled (include "croft.tenancy" .)) }}
{{- fail "this instance would do nothing: switch delivery on, or tenancy with no watchNamespaces" }}
{{- end }}
{{- with .Values.config }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Values.configMapName | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "croft.labels" $ | nindent 4 }}
data:
  config.yaml: |
    {{- toYaml . | nindent 4 }}
{{- end }}
