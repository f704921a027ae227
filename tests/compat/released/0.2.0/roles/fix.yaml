# Listing Secrets is as strong as reading them, although kdoctor keeps only their metadata.
# `kdoctor rbac --exclude secrets` prints a role that does without.
# Whoever may patch every type can take over the cluster. Bind this role only while needed.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kdoctor
rules:
- apiGroups:
  - '*'
  resources:
  - '*'
  verbs:
  - get
  - list
  - patch
  - delete
  - create
- apiGroups:
  - ''
  resources:
  - namespaces/finalize
  verbs:
  - update
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - clusterroles
  - roles
  verbs:
  - bind
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - clusterroles
  - roles
  verbs:
  - escalate
- nonResourceURLs:
  - /api
  - /api/*
  - /apis
  - /apis/*
  - /version
  - /metrics
  verbs:
  - get
