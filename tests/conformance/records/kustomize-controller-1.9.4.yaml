# `make conformance` writes this.
a harmless change: {id: s59d41e63}
a claim is dropped:
  id: s0dc58575
  deleted: [ConfigMap thescene/settings, PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
a namespace is dropped:
  id: s7bf07fcc
  deleted: [Namespace thescene-inner, PersistentVolumeClaim thescene-inner/data]
  lost: [PersistentVolumeClaim thescene-inner/data]
a CRD is dropped:
  id: s9fa28644
  deleted: [CRD widgets.thescene.acme.io, Widget thescene/mine]
  lost: [Widget thescene/mine]
a CRD loses a field:
  id: s65679635
  lost: [Widget thescene/mine]
an owner is dropped:
  id: s1b023c39
  deleted: [Deployment thescene/web, PersistentVolumeClaim thescene/owned]
  lost: [PersistentVolumeClaim thescene/owned]
a StatefulSet is dropped:
  id: s631e20d8
  deleted: [StatefulSet thescene/db]
a StatefulSet that deletes its claims is dropped:
  id: s33681eeb
  deleted: [PersistentVolumeClaim thescene/data-db-0, StatefulSet thescene/db]
  lost: [PersistentVolumeClaim thescene/data-db-0]
a StatefulSet that deletes its claims is scaled down:
  id: s8b4e1cb8
  deleted: [PersistentVolumeClaim thescene/data-db-1]
  lost: [PersistentVolumeClaim thescene/data-db-1]
replicas are left to an autoscaler:
  id: s82de228c
  deleted: [PersistentVolumeClaim thescene/data-db-1]
  lost: [PersistentVolumeClaim thescene/data-db-1]
only the live StatefulSet deletes its claims:
  id: s334ce338
  deleted: [PersistentVolumeClaim thescene/data-db-1]
  lost: [PersistentVolumeClaim thescene/data-db-1]
an autoscaler has the replicas: {id: s5e8b5f95}
a selector changes:
  id: s68497735
  refused: 'Deployment/thescene/web dry-run failed (Invalid): Deployment.apps "web" is invalid: spec.selector:
    Invalid value: {"matchLabels":{"app":"other"}}: field is immutable Detecting drift for revision main@sha1:a13c01f31341d33db95d251575b2673353b2fd27
    with a timeout of 59m30s'
  blamed: [web]
a field is misspelt: {id: se47253d8}
everything is removed:
  id: s7b97d03c
  deleted: [CRD widgets.thescene.acme.io, ConfigMap thescene-inner/settings, ConfigMap thescene/version,
    Namespace thescene-inner, PersistentVolumeClaim thescene/data, PersistentVolumeClaim thescene/data-db-0,
    StatefulSet thescene/db, Widget thescene/mine]
  lost: [ConfigMap thescene-inner/settings, PersistentVolumeClaim thescene/data, PersistentVolumeClaim
      thescene/data-db-0, Widget thescene/mine]
an operator is removed with its namespace:
  id: sd45f0bd1
  deleted: [CRD widgets.thescene.acme.io, ClusterRole thescene-operator, ClusterRoleBinding thescene-operator-operator,
    ConfigMap thescene/version, Deployment thescene/operator, Namespace thescene-inner, Widget thescene-inner/mine]
  lost: [Widget thescene-inner/mine]
  stuck: [Widget thescene-inner/mine]
the ordinals move:
  id: s854f43ce
  deleted: [PersistentVolumeClaim thescene/data-db-0]
  lost: [PersistentVolumeClaim thescene/data-db-0]
the replicas are ignored: {id: s48e93771}
it does not prune: {id: s7f58b5ef}
pruning is turned on:
  id: sc012db0d
  deleted: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
prune is disabled: {id: s46098457}
prune is disabled in capitals: {id: s1cf75e5a}
Helm's marks mean nothing:
  id: se9902c2c
  deleted: [ConfigMap thescene/settings, PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
a kept claim's namespace goes:
  id: sa9627162
  deleted: [Namespace thescene-inner, PersistentVolumeClaim thescene-inner/data]
  lost: [PersistentVolumeClaim thescene-inner/data]
the live object is ignored: {id: sf57feed8}
the live object is not reconciled: {id: saed9456a}
it is only created: {id: s9022b35f}
its labels were removed: {id: sf16c6ad2}
its labels were removed before a removal:
  id: sf87bf901
  deleted: [ConfigMap thescene/settings, ConfigMap thescene/version]
a claim is forced:
  id: sa86bc6b5
  recreated: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
an owner is forced:
  id: sbcba8438
  deleted: [PersistentVolumeClaim thescene/owned]
  recreated: [Deployment thescene/web]
  lost: [PersistentVolumeClaim thescene/owned]
a harmless object is forced:
  id: sf496308a
  recreated: [Deployment thescene/web]
a StatefulSet is forced:
  id: s4c371c44
  recreated: [PersistentVolumeClaim thescene/data-db-0, StatefulSet thescene/db]
  lost: [PersistentVolumeClaim thescene/data-db-0]
an invalid owner is forced:
  id: s01eb8c98
  deleted: [Deployment thescene/web, PersistentVolumeClaim thescene/owned]
  lost: [PersistentVolumeClaim thescene/owned]
  refused: 'Deployment/thescene/web dry-run failed (Invalid): Deployment.apps "web" is invalid: spec.replicas:
    Invalid value: -1: must be greater than or equal to 0 Detecting drift for revision main@sha1:a13c01f31341d33db95d251575b2673353b2fd27
    with a timeout of 59m30s'
  blamed: [web]
force is only on the live object:
  id: sb44fca04
  recreated: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
a CRD is forced:
  id: s4cf47d4c
  deleted: [Widget thescene/mine]
  recreated: [CRD widgets.thescene.acme.io]
  lost: [Widget thescene/mine]
a forced CRD drops its stored version:
  id: s2f00b647
  deleted: [Widget thescene/mine]
  recreated: [CRD widgets.thescene.acme.io]
  lost: [Widget thescene/mine]
the target decides: {id: s77ab0e84}
the target overrules: {id: s1252b5c9}
the target moves:
  id: s02d62d7c
  deleted: [ConfigMap thescene/version, PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
it is removed without pruning: {id: s2dc06357}
its policy is Delete:
  id: s1bf7ef8e
  deleted: [ConfigMap thescene/version, PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
its policy is Orphan: {id: sacef9edb}
it is suspended: {id: sc99b7aec}
its account is gone: {id: sad7115d7}
its account is there:
  id: s3eb912c1
  deleted: [ConfigMap thescene/version, PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
its inventory is lost: {id: se080d0ed}
