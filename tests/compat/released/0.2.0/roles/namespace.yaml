# Listing Secrets is as strong as reading them, although kdoctor keeps only their metadata.
# `kdoctor rbac --exclude secrets` prints a role that does without.
# This is enough for `kdoctor check manifests -f FILE -n ops`.
# For dry runs, bind it to an account that may also apply the manifests.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kdoctor
  namespace: ops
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
