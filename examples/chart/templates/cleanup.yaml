{{- with .Values.cleanup }}
{{- if .enabled }}
{{- if not (and .finalizers .apiGroups) }}
{{- fail "cleanup.finalizers and cleanup.apiGroups must name this operator's own, or the hook would clean up after every operator" }}
{{- end }}
{{- $args := list "fix" "finalizers" "--yes" "--include-live" (print "--stuck-after=" .stuckAfter) }}
{{- range .finalizers }}
{{- $args = concat $args (list (print "--finalizer=" .) (print "--harmless=" .)) }}
{{- end }}
{{- include "kdoctor.hook" (dict "root" $ "name" "cleanup" "event" "post-delete" "args" $args "patches" .apiGroups "claim" .backupClaim) }}
{{- end }}
{{- end }}
