---
# Source: acme-operator/templates/cleanup.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: acme-cleanup
  namespace: "ops"
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
---
# Source: acme-operator/templates/cleanup.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ops-acme-cleanup
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-weight: "-2"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list]
  - apiGroups: ["acme.io"]
    resources: ["*"]
    verbs: [get, patch]
  # Its uid tells `kdoctor undo` which cluster a run belongs to.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
---
# Source: acme-operator/templates/cleanup.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ops-acme-cleanup
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: ops-acme-cleanup
subjects:
  - kind: ServiceAccount
    name: acme-cleanup
    namespace: "ops"
---
# Source: acme-operator/templates/cleanup.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: acme-cleanup
  namespace: "ops"
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-weight: "0"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 280
  template:
    metadata:
      labels:
        # Keeps this pod from being taken for the operator, whose objects it may patch.
        app.kubernetes.io/name: kdoctor
    spec:
      serviceAccountName: acme-cleanup
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: kdoctor
          image: "registry.example.com/kdoctor:0.1.0"
          args: ["fix","finalizers","--yes","--include-live","--stuck-after=5m","--finalizer=acme.io/cleanup"]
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
          emptyDir: {}
