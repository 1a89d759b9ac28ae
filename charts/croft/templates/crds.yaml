{{- /* Templated, so that they are upgraded. */}}
{{- if include "croft.shared" . }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | trimPrefix "---\n" | fromYaml }}
{{- $_ := merge $crd.metadata (include "croft.shared.metadata" $ | fromYaml) }}
{{- if eq $crd.metadata.name "syncs.croft.dev" }}
{{- $_ := merge $crd.metadata.annotations (dict "croft.dev/instance-namespace" $.Release.Namespace "croft.dev/instance-config" $.Values.configMapName) }}
{{- end }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
