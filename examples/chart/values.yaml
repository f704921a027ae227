image: registry.example.com/acme-operator:1.0.0

kdoctor:
  # Your own build. There is no published image.
  image: registry.example.com/kdoctor:0.2.0
  imagePullSecrets: []
  resources:
    requests: {cpu: 100m, memory: 256Mi}
  # A hook is stopped after this long. Keep it above the waits below, and under Helm's --timeout.
  deadlineSeconds: 280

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
  # Set this if each release has rights only in its own namespace.
  namespaced: false
  # Entries for the catalogue of finalizers, which overrule kdoctor's own. kopf's default needs one:
  #   - {name: kopf.zalando.org/KopfFinalizerMarker, kinds: ["*.acme.io"], risk: bookkeeping}
  catalogue: []
  # How long to wait for the operator's pod, if it keeps its rights while it shuts down.
  wait: 3m
  # Passed as --stuck-after.
  stuckAfter: 5m
  # Backups go to Secrets in the release's namespace, or to this claim, which must outlive it.
  backupClaim: ""
