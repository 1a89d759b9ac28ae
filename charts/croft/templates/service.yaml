{{- if and .Values.controller.enabled (or (include "croft.tenancy" .) .Values.metrics.enabled .Values.controller.pushWebhooks) }}
apiVersion: v1
kind: Service
metadata:
  name: croft
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "croft.labels" . | nindent 4 }}
    app.kubernetes.io/component: controller
spec:
  selector: {{- include "croft.selector" . | nindent 4 }}
  ports:
  {{- if include "croft.tenancy" . }}
  - {name: webhooks, port: 443, targetPort: webhook}
  {{- end }}
  {{- if .Values.metrics.enabled }}
  - {name: metrics, port: 8443, targetPort: metrics}
  {{- end }}
  {{- if .Values.controller.pushWebhooks }}
  - {name: push, port: 80, targetPort: push}
  {{- end }}
{{- end }}
