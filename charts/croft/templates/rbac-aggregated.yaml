apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: croft:syncs:edit
  labels:
    {{- include "croft.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- apiGroups: [croft.dev]
  resources: [syncs, syncsets]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: croft:syncs:view
  labels:
    {{- include "croft.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [croft.dev]
  resources: [syncs, syncsets]
  verbs: [get, list, watch]
