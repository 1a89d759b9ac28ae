{{- /* Templated, so that they are upgraded; kept, so that an uninstall loses no Tenant or Sync. */}}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | trimPrefix "---\n" | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- $_ := set $crd.metadata "labels" (include "croft.labels" $ | fromYaml) }}
---
{{ toYaml $crd }}
{{- end }}
