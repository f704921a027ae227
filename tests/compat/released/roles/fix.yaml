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
- apiGroups:
  - ''
  resources:
  - namespaces/finalize
  verbs:
  - update
- apiGroups:
  - apiregistration.k8s.io
  resources:
  - apiservices
  verbs:
  - create
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - mutatingwebhookconfigurations
  - validatingwebhookconfigurations
  verbs:
  - create
- nonResourceURLs:
  - /api
  - /api/*
  - /apis
  - /apis/*
  - /version
  verbs:
  - get
