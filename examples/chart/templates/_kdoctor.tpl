{{/*
A Job that runs kdoctor with `args` at the Helm `event`. It may list everything, and patch the API
groups in `patches`. Its account and role are hooks of the same event: the release's own objects
do not exist yet at pre-install, and no longer at post-delete.
*/}}
{{- define "kdoctor.hook" }}
{{- $namespace := .root.Release.Namespace }}
{{- $name := print .root.Release.Name "-" .name }}
{{- $role := print $namespace "-" $name }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ $namespace | quote }}
  {{- include "kdoctor.annotations" (list .event -1) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
  {{- include "kdoctor.annotations" (list .event -2) }}
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list]
  {{- with .patches }}
  - apiGroups: {{ toJson . }}
    resources: ["*"]
    verbs: [get, patch]
  # Its uid tells `kdoctor undo` which cluster a run belongs to.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role }}
  {{- include "kdoctor.annotations" (list .event -1) }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $role }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ $namespace | quote }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ $namespace | quote }}
  {{- include "kdoctor.annotations" (list .event 0) }}
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 280
  template:
    metadata:
      labels:
        # Keeps this pod from being taken for the operator, whose objects it may patch.
        app.kubernetes.io/name: kdoctor
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: kdoctor
          image: {{ .root.Values.kdoctor.image | quote }}
          args: {{ toJson .args }}
          env:
            - {name: KDOCTOR_STATE_DIR, value: /state}
          volumeMounts:
            - {name: state, mountPath: /state}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: state
          {{- if .claim }}
          persistentVolumeClaim: {claimName: {{ .claim | quote }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
{{- end }}

{{/* Takes an event and a weight. A Job that failed stays, for its log. */}}
{{- define "kdoctor.annotations" }}
  annotations:
    helm.sh/hook: {{ first . }}
    helm.sh/hook-weight: {{ last . | quote }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
