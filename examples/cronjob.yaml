# Checks the cluster every hour, and pushes the result to Prometheus for alerts.yaml.
# A failed Job means findings, a run that was incomplete, or a push that failed.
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
  - nonResourceURLs: [/api, /api/*, /apis, /apis/*, /version, /metrics, /openapi/*]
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
              image: registry.example.com/kdoctor:0.2.0
              env:
                # The last part names this cluster, since the context is always "in-cluster".
                - name: PUSH_URL
                  value: http://pushgateway.monitoring:9091/metrics/job/kdoctor/cluster/production
              command:
                - sh
                - -c
                - |
                  metrics=`kdoctor "$@" -o prometheus`; code=$?
                  # With no report, nothing is pushed, and the alert KdoctorNotRunning follows.
                  [ -n "$metrics" ] || exit $code
                  # For the log.
                  [ $code = 0 ] || kdoctor "$@"
                  # PUT replaces the last push, so that findings which have gone stop alerting.
                  printf '%s\n' "$metrics" | python -c '
                  import os, sys, urllib.request as http
                  push = http.Request(os.environ["PUSH_URL"], sys.stdin.buffer.read(), method="PUT")
                  http.urlopen(push, timeout=30)' || exit
                  exit $code
                - kdoctor
              args: [check]
              resources:
                requests: {cpu: 100m, memory: 256Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
