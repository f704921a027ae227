{{/*
A Job that runs kdoctor with `args` at the Helm `events`. It may list all but Secrets.
With `repairs`, the cleanup's values, it may patch their API groups, and has all the rights that
`kdoctor rbac` prints, since it must show and back up the Secrets that go with an object.
Its account and roles are hooks of the same events: the release's own objects do not exist yet at
pre-install, and no longer at post-delete.
*/}}
{{- define "kdoctor.hook" }}
{{- $kdoctor := .root.Values.kdoctor }}
{{- $repairs := .repairs | default dict }}
{{- $namespace := .root.Release.Namespace }}
{{- $name := print .root.Release.Name "-" .name }}
{{- $role := print $namespace "-" $name }}
{{- $backupSecrets := and .repairs (not $repairs.backupClaim) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ $namespace | quote }}
  {{- include "kdoctor.annotations" (list .events -1) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
  {{- include "kdoctor.annotations" (list .events -2) }}
rules:
  {{- if .repairs }}
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get]
  {{- else }}
  {{- /* RBAC cannot say "all but Secrets", so the role names the groups that Helm has found. */}}
  {{- $groups := list }}
  {{- range .root.Capabilities.APIVersions }}
  {{- $groups = append $groups (splitList "/" . | first) }}
  {{- end }}
  {{- range .root.Values.gate.crds }}
  {{- $groups = append $groups (splitList "." . | rest | join ".") }}
  {{- end }}
  - apiGroups: {{ without $groups "v1" "" | uniq | sortAlpha | toJson }}
    resources: ["*"]
    verbs: [list]
  - apiGroups: [""]
    resources: [componentstatuses, configmaps, endpoints, events, limitranges, namespaces, nodes,
      persistentvolumeclaims, persistentvolumes, pods, podtemplates, replicationcontrollers,
      resourcequotas, serviceaccounts, services]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
  {{- end }}
  - nonResourceURLs: [/api, /api/*, /apis, /apis/*, /version, /metrics, /openapi/*]
    verbs: [get]
  {{- with $repairs.apiGroups }}
  - apiGroups: {{ toJson . }}
    resources: ["*"]
    verbs: [get, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role }}
  {{- include "kdoctor.annotations" (list .events -1) }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $role }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ $namespace | quote }}
{{- if $backupSecrets }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ $namespace | quote }}
  {{- include "kdoctor.annotations" (list .events -2) }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ $namespace | quote }}
  {{- include "kdoctor.annotations" (list .events -1) }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ $namespace | quote }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ $namespace | quote }}
  {{- include "kdoctor.annotations" (list .events 0) }}
    # Helm prints the log. That of a repair names its backups.
    helm.sh/hook-output-log-policy: hook-failed{{ if .repairs }},hook-succeeded{{ end }}
spec:
  backoffLimit: 0
  activeDeadlineSeconds: {{ $kdoctor.deadlineSeconds | default 280 | int }}
  template:
    metadata:
      labels:
        # Keeps this pod from being taken for the operator, whose objects it may patch.
        app.kubernetes.io/name: kdoctor
      {{- with $repairs.catalogue }}
      annotations:
        kdoctor-config: {{ dict "finalizers" . | toJson | quote }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      {{- with $kdoctor.imagePullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        {{- if $repairs.backupClaim }}
        fsGroup: 65532
        {{- end }}
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: kdoctor
          image: {{ $kdoctor.image | quote }}
          imagePullPolicy: IfNotPresent
          args: {{ toJson .args }}
          terminationMessagePolicy: FallbackToLogsOnError
          env:
            - {name: KDOCTOR_STATE_DIR, value: /state}
            {{- if $backupSecrets }}
            - {name: KDOCTOR_BACKUP_NAMESPACE, value: {{ $namespace | quote }}}
            {{- end }}
          resources: {{ $kdoctor.resources | default dict | toJson }}
          volumeMounts:
            - {name: state, mountPath: /state}
            {{- if $repairs.catalogue }}
            - {name: config, mountPath: /etc/kdoctor}
            {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: state
          {{- with $repairs.backupClaim }}
          persistentVolumeClaim: {claimName: {{ quote . }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- if $repairs.catalogue }}
        - name: config
          downwardAPI:
            items:
              - path: config.yaml
                fieldRef: {fieldPath: "metadata.annotations['kdoctor-config']"}
        {{- end }}
{{- end }}

{{/* Takes events and a weight. A Job that failed stays, for its log. */}}
{{- define "kdoctor.annotations" }}
  annotations:
    helm.sh/hook: {{ first . }}
    helm.sh/hook-weight: {{ last . | quote }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
