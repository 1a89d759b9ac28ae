{{- if include "croft.shared" . }}
# Bind this to whoever scrapes Croft.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: croft:metrics-reader
  {{- include "croft.shared.metadata" . | nindent 2 }}
rules:
- nonResourceURLs: [/metrics]
  verbs: [get]
{{- end }}
{{- if and .Values.controller.enabled .Values.metrics.enabled }}
{{- $labels := include "croft.labels" . | fromYaml }}
{{- with .Values.metrics.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: croft
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ merge (dict) $labels .labels | toJson }}
spec:
  selector:
    matchLabels: {{- include "croft.selector" $ | nindent 6 }}
  endpoints:
  - port: metrics
    scheme: https
    interval: {{ quote .interval }}
    bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    # Each replica signs its own certificate.
    tlsConfig: {insecureSkipVerify: true}
{{- end }}
{{- end }}
{{- if .Values.metrics.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: croft
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge (dict) $labels .Values.metrics.alerts.labels | toJson }}
spec:
  {{- .Files.Get "files/alerts.yaml" | replace "INSTANCE" .Release.Namespace | nindent 2 }}
{{- end }}
{{- if .Values.metrics.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: croft-grafana-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge (dict) $labels .Values.metrics.dashboard.labels | toJson }}
data:
  croft.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
{{- end }}
