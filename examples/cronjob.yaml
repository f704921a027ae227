# Checks the cluster every hour, and pushes the result to Prometheus for alerts.yaml.
# The Job exits as `kdoctor check` does, or with 4 if the push fails.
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
    resources: [pods/log]
    verbs: [get]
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
                # With no value, nothing is pushed.
                - name: PUSH_URL
                  value: http://pushgateway.monitoring:9091/metrics/job/kdoctor/cluster/production
              command:
                - sh
                - -c
                - |
                  metrics=`mktemp` || exit 2
                  kdoctor "$@" --report "prometheus=$metrics"; code=$?
                  # With no report, nothing is pushed, and the alert KdoctorNotRunning follows.
                  [ -s "$metrics" ] && [ -n "$PUSH_URL" ] || exit $code
                  # PUT replaces the last push, so that findings which have gone stop alerting.
                  python -c '
                  import os, sys, urllib.request as http
                  try:
                      push = http.Request(os.environ["PUSH_URL"], sys.stdin.buffer.read(), method="PUT")
                      http.urlopen(push, timeout=30)
                  except Exception as error:
                      sys.exit(f"This Job fails, since the push to PUSH_URL did: {error}")
                  ' < "$metrics" || exit 4
                  exit $code
                - kdoctor
              args: [check]
              terminationMessagePolicy: FallbackToLogsOnError
              volumeMounts:
                - {name: tmp, mountPath: /tmp}
              resources:
                requests: {cpu: 100m, memory: 256Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
          volumes:
            - {name: tmp, emptyDir: {}}
