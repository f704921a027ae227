image: registry.example.com/acme-operator:1.0.0

kdoctor:
  # Your own build. There is no published image.
  image: registry.example.com/kdoctor:0.2.0

gate:
  # --set gate.enabled=false installs whatever the state of the cluster.
  enabled: true
  # These come from another chart, and must be in service: neither missing nor terminating.
  crds: [widgets.acme.io]
  # How long to wait for them.
  wait: 30s

cleanup:
  enabled: true
  # This operator's own, and no others. The hook passes them to --harmless, so list only those
  # whose cleanup can be skipped: it removes nothing outside the cluster, and protects no data.
  finalizers: [acme.io/cleanup]
  # The API groups of the objects that carry them. The hook may change nothing else.
  apiGroups: [acme.io]
  # Passed as --stuck-after.
  stuckAfter: 5m
  # A PersistentVolumeClaim that outlives the release. Without one, the backups go with the pod.
  backupClaim: ""
