{{- /* Takes the place of the example's made-up operator, and really runs `program`. */}}
{{- define "scene.metadata" }}
metadata:
  name: {{ .Release.Name }}-operator
  {{- if .Values.keepRights }}
  annotations: {helm.sh/resource-policy: keep}
  {{- end }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
{{- include "scene.metadata" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{- include "scene.metadata" . }}
rules:
  - apiGroups: [acme.io]
    resources: [widgets]
    verbs: [get, list, watch, patch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{- include "scene.metadata" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Release.Name }}-operator}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}-operator, namespace: {{ .Release.Namespace }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-operator
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: acme-operator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: acme-operator}
    spec:
      serviceAccountName: {{ .Release.Name }}-operator
      terminationGracePeriodSeconds: {{ .Values.grace | default 30 }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: {{ .Values.image | quote }}
          imagePullPolicy: IfNotPresent
          command: [python, -u, -c, {{ .Values.program | toJson }}]
          env:
            - {name: FINALIZER, value: {{ first .Values.cleanup.finalizers | quote }}}
            - {name: MANAGER, value: {{ .Values.manager | default "acme-operator" | quote }}}
            - {name: USER, value: operator}  # kopf wants a name, and the image has only a number
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
