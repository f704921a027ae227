{{- if .Values.gate.enabled }}
{{- if not .Values.gate.crds }}
{{- fail "gate.crds must name the CRDs that this operator needs, or the gate would always pass" }}
{{- end }}
{{- $args := list "check" "requirements" "--exclude=secrets" "--exclude=pods/log" (print "--wait=" .Values.gate.wait) }}
{{- range .Values.gate.crds }}
{{- $args = append $args (print "--require-crd=" .) }}
{{- end }}
{{- /* After a failed install, `helm upgrade --install` is an upgrade. */}}
{{- include "kdoctor.hook" (dict "root" . "name" "gate" "events" "pre-install,pre-upgrade" "args" $args) }}
{{- end }}
