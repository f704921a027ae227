failOn: never
stuckAfter: 0s
skip: [helm]
exclude: [limitranges]
require:
  crds: [profiles.openfaas.com]
  apis: [metrics.k8s.io/v1beta1, apps/v1/Deployment]
ignore:
  - check: finalizers
    code: finalizer-*
    kind: Bolt
    namespace: shop
    name: l*
    finalizer: bolts.io/cleanup
    reason: being replaced
    until: 2099-01-31
  - {check: orphans, reason: has ended, until: 2020-01-31}
finalizers:
  - name: bolts.io/*
    owner: the bolt operator
    risk: leaks-external
    cleanup: deletes the bucket
    ifStripped: the bucket stays and is billed
  - name: example.com/disk
    risk: data-loss
    onlyIf: example.com/wipe=true
    destructive: true
    outOfSight: true
    runsAs: [disk-operator*]
    siblings: [disk-webhook*]
  - {name: example.com/counted, risk: bookkeeping}
  - {name: example.com/children, risk: leaks-in-cluster}
  - {name: example.com/never, risk: kubernetes}
