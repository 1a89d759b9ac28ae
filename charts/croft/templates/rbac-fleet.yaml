{{- if and .Values.delivery.enabled (not .Values.watchNamespaces) }}
# A hub makes an account for each agent. It does that, and an agent places what it is assigned, as croft-platform.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: croft:controller:fleet
  labels: {{- include "croft.labels" . | nindent 4 }}
rules:
- apiGroups: [croft.dev]
  resources: [clusters, clusters/status]
  verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: croft:controller:fleet
  labels: {{- include "croft.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "croft:controller:fleet"}
subjects:
- {kind: ServiceAccount, name: croft, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
