# Checks the cluster every hour. A failed Job means findings, or a run that was incomplete.
apiVersion: v1
kind: Namespace
metadata:
  name: kdoctor
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kdoctor
  namespace: kdoctor
---
# What `kdoctor rbac` prints. Listing Secrets is as strong as reading them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kdoctor
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get]
  - nonResourceURLs: [/api, /api/*, /apis, /apis/*, /version]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kdoctor
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kdoctor
subjects:
  - kind: ServiceAccount
    name: kdoctor
    namespace: kdoctor
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: kdoctor
  namespace: kdoctor
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  failedJobsHistoryLimit: 3
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 600
      template:
        metadata:
          labels:
            app.kubernetes.io/name: kdoctor
        spec:
          serviceAccountName: kdoctor
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: kdoctor
              image: registry.example.com/kdoctor:0.1.0
              args: [check]
              resources:
                requests: {cpu: 100m, memory: 256Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
