{{- with .Values.cleanup }}
{{- if .enabled }}
{{- if not (and .finalizers .apiGroups) }}
{{- fail "cleanup.finalizers and cleanup.apiGroups must name this operator's own, or the hook would clean up after every operator" }}
{{- end }}
{{- $args := list "fix" "finalizers" "--yes" "--include-live" (print "--stuck-after=" .stuckAfter) (print "--wait=" (.wait | default "3m")) }}
{{- range .finalizers }}
{{- $args = concat $args (list (print "--finalizer=" .) (print "--harmless=" .) (print "--uninstalled=" .)) }}
{{- end }}
{{- if .catalogue }}
{{- $args = append $args "--config=/etc/kdoctor/config.yaml" }}
{{- end }}
{{- if .namespaced }}
{{- $args = append $args (print "--namespace=" $.Release.Namespace) }}
{{- end }}
{{- include "kdoctor.hook" (dict "root" $ "name" "cleanup" "events" "post-delete" "args" $args "repairs" .) }}
{{- end }}
{{- end }}
