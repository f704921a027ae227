apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: default}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: nowhere}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kept
  namespace: ops
  labels: {app.kubernetes.io/instance: rival, app.kubernetes.io/managed-by: Helm}
