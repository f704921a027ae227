{{- if .Values.gate.enabled }}
{{- $args := list "check" "requirements" (print "--wait=" .Values.gate.wait) }}
{{- range .Values.gate.crds }}
{{- $args = append $args (print "--require-crd=" .) }}
{{- end }}
{{- include "kdoctor.hook" (dict "root" . "name" "gate" "event" "pre-install" "args" $args) }}
{{- end }}
