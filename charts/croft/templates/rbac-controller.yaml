apiVersion: v1
kind: ServiceAccount
metadata:
  name: croft
  namespace: {{ .Release.Namespace }}
  labels: {{- include "croft.labels" . | nindent 4 }}
---
# Syncs in the instance's own namespace run as this account.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: croft-platform
  namespace: {{ .Release.Namespace }}
  labels: {{- include "croft.labels" . | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: croft:platform
  labels: {{- include "croft.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
- {kind: ServiceAccount, name: croft-platform, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: croft:controller:delivery
  labels: {{- include "croft.labels" . | nindent 4 }}
rules:
- apiGroups: [croft.dev]
  resources: [syncs, syncs/status, syncsets, syncsets/status]
  verbs: [get, update, patch]
- apiGroups: [croft.dev]
  resources: [tenants]
  verbs: [get, administer]
- apiGroups: [""]
  resources: [users, serviceaccounts]
  verbs: [impersonate]
- apiGroups: [""]
  resources: [namespaces, serviceaccounts]
  verbs: [get]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
# Drift is noticed through watches of metadata, on whatever kinds Syncs apply.
- apiGroups: ["*"]
  resources: ["*"]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: croft:controller:tenancy
  labels: {{- include "croft.labels" . | nindent 4 }}
rules:
- apiGroups: [croft.dev]
  resources: [tenants, tenants/status]
  verbs: [get, list, watch, update, patch, administer]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [users]
  resourceNames: ["croft:guard-probe"]
  verbs: [impersonate]
- apiGroups: [""]
  resources: [resourcequotas]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [get, list, watch, create, update, delete]
# A Tenant's resources may be of any kind. Classes, hostnames and violations are read too.
- apiGroups: ["*"]
  resources: ["*"]
  verbs: [list, watch]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles, clusterrolebindings, rolebindings]
  verbs: [get, list, watch, create, update, patch, delete, bind, escalate]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
  verbs: [get, list, watch]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
  verbs: [list, watch, create]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
  resourceNames: [croft]
  verbs: [get, update, patch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
{{- range list "delivery" "tenancy" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: croft:controller:{{ . }}
  labels: {{- include "croft.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "croft:controller:{{ . }}"}
subjects:
- {kind: ServiceAccount, name: croft, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: croft:controller
  namespace: {{ .Release.Namespace }}
  labels: {{- include "croft.labels" . | nindent 4 }}
rules:
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, create, update, delete]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [croft-hostnames]
  verbs: [update]
# A Tenant's resources are written as this account.
- apiGroups: [""]
  resources: [serviceaccounts]
  resourceNames: [croft-platform]
  verbs: [impersonate]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: croft:controller
  namespace: {{ .Release.Namespace }}
  labels: {{- include "croft.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "croft:controller"}
subjects:
- {kind: ServiceAccount, name: croft, namespace: {{ .Release.Namespace | quote }}}
---
# The controller makes a dry-run as this user, for whom no token exists, to see
# the namespace guard refuse before it grants anything that relies on the guard.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: croft:guard-probe
  labels: {{- include "croft.labels" . | nindent 4 }}
rules:
- apiGroups: [croft.dev]
  resources: [tenants]
  verbs: [provision]
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [kube-system]
  verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: croft:guard-probe
  labels: {{- include "croft.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "croft:guard-probe"}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: User, name: "croft:guard-probe"}
