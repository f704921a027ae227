# Listing Secrets is as strong as reading them, although kdoctor keeps only their metadata.
# `kdoctor rbac --exclude secrets` prints a role that does without.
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
  - list
- apiGroups:
  - ''
  resources:
  - configmaps
  - secrets
  verbs:
  - get
- nonResourceURLs:
  - /api
  - /api/*
  - /apis
  - /apis/*
  - /version
  - /metrics
  verbs:
  - get
