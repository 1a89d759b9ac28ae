{{- /* The optional proxy and dashboard. Each has an account of its own, with only the rights that its settings need. */}}
{{- range $name, $port := dict "proxy" 9444 "dashboard" 8080 }}
{{- $values := index $.Values $name }}
{{- if $values.enabled }}
{{- $isProxy := eq $name "proxy" }}
{{- if $.Values.watchNamespaces }}{{ fail (printf "%s.enabled takes a cluster-wide instance" $name) }}{{ end }}
{{- if and $isProxy (not $values.tlsSecret) }}{{ fail "proxy.tlsSecret must name a kubernetes.io/tls Secret" }}{{ end }}
{{- $oidc := $values.oidc | default dict }}
{{- if and $oidc.issuer (not (and $oidc.clientID $values.url)) }}{{ fail "dashboard.oidc takes clientID, and dashboard.url" }}{{ end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: croft-{{ $name }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "croft.labels" $ | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: croft:{{ $name }}
  labels: {{- include "croft.labels" $ | nindent 4 }}
rules:
{{- if $isProxy }}
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
- {apiGroups: ["*"], resources: ["*"], verbs: [list, watch]}
{{- if $values.clientCertificates }}
- {apiGroups: [""], resources: [configmaps], resourceNames: [extension-apiserver-authentication], verbs: [get]}
- {apiGroups: [""], resources: [users, groups, serviceaccounts], verbs: [impersonate]}
- {apiGroups: [authentication.k8s.io], resources: [uids], verbs: [impersonate]}
{{- end }}
{{- if $values.nodeLabels }}
- {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
{{- end }}
{{- else }}
- {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings, clusterroles, clusterrolebindings], verbs: [list, watch]}
- {apiGroups: [croft.dev], resources: [syncs, tenants], verbs: [list, watch]}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: croft:{{ $name }}
  labels: {{- include "croft.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "croft:{{ $name }}"}
subjects:
- {kind: ServiceAccount, name: croft-{{ $name }}, namespace: {{ $.Release.Namespace | quote }}}
{{- if not $isProxy }}
---
# The stored state lists a Sync's objects, and holds the render that waits.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: croft:dashboard
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "croft.labels" $ | nindent 4 }}
rules:
- {apiGroups: [""], resources: [secrets], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: croft:dashboard
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "croft.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "croft:dashboard"}
subjects:
- {kind: ServiceAccount, name: croft-dashboard, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: croft-{{ $name }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "croft.labels" $ | nindent 4 }}
spec:
  type: {{ $values.serviceType }}
  selector: {app.kubernetes.io/name: croft, app.kubernetes.io/component: {{ $name }}}
  ports:
  - {name: {{ if $values.tlsSecret }}https, port: 443{{ else }}http, port: 80{{ end }}, targetPort: serve}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: croft-{{ $name }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "croft.labels" $ | nindent 4 }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels: {app.kubernetes.io/name: croft, app.kubernetes.io/component: {{ $name }}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: croft, app.kubernetes.io/component: {{ $name }}}
    spec:
      serviceAccountName: croft-{{ $name }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: {{ $name }}
        image: {{ printf "%s:%s%s" $.Values.image.repository ($.Values.image.tag | default $.Chart.AppVersion) (empty $.Values.image.digest | ternary "" (print "@" $.Values.image.digest)) | quote }}
        imagePullPolicy: {{ $.Values.image.pullPolicy }}
        args:
        - {{ $name }}
        - --address=:{{ $port }}
        {{- if $values.tlsSecret }}
        - --tls-cert-file=/etc/croft/tls/tls.crt
        - --tls-key-file=/etc/croft/tls/tls.key
        {{- end }}
        {{- if $values.clientCertificates }}
        - --client-certificates
        {{- end }}
        {{- if not $isProxy }}
        - --namespace={{ $.Release.Namespace }}
        - {{ printf "--url=%s" $values.url | quote }}
        {{- end }}
        {{- if $oidc.issuer }}
        - {{ printf "--oidc-issuer=%s" $oidc.issuer | quote }}
        - {{ printf "--oidc-client-id=%s" $oidc.clientID | quote }}
        - {{ printf "--oidc-scopes=%s" (join "," $oidc.scopes) | quote }}
        {{- end }}
        {{- with $values.secret }}
        env:
        - {name: CROFT_SESSION_KEY, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: sessionKey, optional: true}}}
        - {name: CROFT_OIDC_CLIENT_SECRET, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: clientSecret, optional: true}}}
        {{- end }}
        ports:
        - {name: serve, containerPort: {{ $port }}}
        readinessProbe:
          tcpSocket: {port: serve}
          periodSeconds: 5
        resources: {{- toYaml $values.resources | nindent 10 }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
      {{- with $values.tlsSecret }}
        volumeMounts:
        - {name: tls, mountPath: /etc/croft/tls, readOnly: true}
      volumes:
      - {name: tls, secret: {secretName: {{ quote . }}}}
      {{- end }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with index $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
{{- end }}
{{- end }}
