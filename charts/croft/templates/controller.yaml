{{- if .Values.controller.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: croft
  namespace: {{ .Release.Namespace }}
  labels: {{- include "croft.labels" . | nindent 4 }}
spec:
  selector: {{- include "croft.selector" . | nindent 4 }}
  ports:
  - {name: webhooks, port: 443, targetPort: webhooks}
  {{- if .Values.controller.pushWebhooks }}
  - {name: push, port: 80, targetPort: push}
  {{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: croft
  namespace: {{ .Release.Namespace }}
  labels: {{- include "croft.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.controller.replicas }}
  selector:
    matchLabels: {{- include "croft.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "croft.selector" . | nindent 8 }}
    spec:
      serviceAccountName: croft
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: croft
        image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        args:
        - controller
        - --namespace={{ .Release.Namespace }}
        - --health-address=:8081
        {{- with .Values.watchNamespaces }}
        - --watch-namespaces={{ join "," . }}
        {{- end }}
        {{- if .Values.controller.pushWebhooks }}
        - --push-address=:9292
        {{- end }}
        {{- range .Values.controller.extraArgs }}
        - {{ quote . }}
        {{- end }}
        ports:
        {{- if .Values.controller.pushWebhooks }}
        - {name: push, containerPort: 9292}
        {{- end }}
        - {name: webhooks, containerPort: 9443}
        - {name: health, containerPort: 8081}
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 3
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          periodSeconds: 20
        resources: {{- toYaml .Values.controller.resources | nindent 10 }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: tmp, mountPath: /tmp}
      volumes:
      - {name: tmp, emptyDir: {}}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with index $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
{{- end }}
