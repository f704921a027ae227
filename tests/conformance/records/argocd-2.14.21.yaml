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
a CRD is dropped: {id: s9fa28644}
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
an autoscaler has the replicas:
  id: s5e8b5f95
  deleted: [PersistentVolumeClaim thescene/data-db-1, PersistentVolumeClaim thescene/data-db-2]
  lost: [PersistentVolumeClaim thescene/data-db-1, PersistentVolumeClaim thescene/data-db-2]
a selector changes:
  id: s68497735
  refused: 'one or more objects failed to apply, reason: error when patching FILE: Deployment.apps "web"
    is invalid: spec.selector: Invalid value: {"matchLabels":{"app":"other"}}: field is immutable'
  blamed: [web]
a field is misspelt: {id: se47253d8}
everything is removed:
  id: s7b97d03c
  deleted: [ConfigMap thescene-inner/settings, ConfigMap thescene/version, Namespace thescene-inner, PersistentVolumeClaim
      thescene/data, PersistentVolumeClaim thescene/data-db-0, StatefulSet thescene/db]
  lost: [ConfigMap thescene-inner/settings, PersistentVolumeClaim thescene/data, PersistentVolumeClaim
      thescene/data-db-0]
an operator is removed with its namespace:
  id: sd45f0bd1
  deleted: [ClusterRole thescene-operator, ClusterRoleBinding thescene-operator-operator, ConfigMap thescene/version,
    Deployment thescene/operator, Namespace thescene-inner, Widget thescene-inner/mine]
  lost: [Widget thescene-inner/mine]
  stuck: [Widget thescene-inner/mine]
  hung: true
it syncs by hand:
  id: s0f1ccb71
  deleted: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
  prompted: true
it does not prune by itself:
  id: sa861bbf9
  deleted: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
  prompted: true
automation is switched off:
  id: s33aa0022
  deleted: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
pruning is off for a claim:
  id: s91a6ed89
  deleted: [ConfigMap thescene/settings]
pruning is off for all:
  id: se1d7d1f1
  deleted: [ConfigMap thescene/settings, PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
pruning is on for a claim:
  id: sfafc8d74
  deleted: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
pruning needs a yes:
  id: se35cd799
  deleted: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
  hung: true
all pruning needs a yes:
  id: sc5e3727a
  deleted: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
Delete=false does not stop pruning:
  id: s20a5a30c
  deleted: [ConfigMap thescene/settings, PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
a claim is replaced:
  id: se0104b93
  refused: 'one or more objects failed to apply, reason: error when replacing FILE: PersistentVolumeClaim
    "data" is invalid: spec: Forbidden: spec is immutable after creation except resources.requests and
    volumeAttributesClassName for bound claims @@ -9,7 +9,7 @@ "storage": "1Gi" } }, - "VolumeName": "thescene-'
  blamed: [data]
all is replaced:
  id: se2b7a7e5
  refused: 'one or more objects failed to apply, reason: error when replacing FILE: PersistentVolumeClaim
    "data" is invalid: spec: Forbidden: spec is immutable after creation except resources.requests and
    volumeAttributesClassName for bound claims @@ -9,7 +9,7 @@ "storage": "1Gi" } }, - "VolumeName": "thescene-'
  blamed: [data]
an unchanged claim is replaced by force:
  id: s35c747ec
  recreated: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
an owner is replaced by force:
  id: sec0bfac9
  deleted: [PersistentVolumeClaim thescene/owned]
  recreated: [Deployment thescene/web]
  lost: [PersistentVolumeClaim thescene/owned]
a CRD is replaced by force: {id: s84fdef96}
force and replace were on it: {id: sa6f02b4b}
force is on the Application: {id: s2879c097}
a claim is applied by force:
  id: s2cf0c62b
  recreated: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
an invalid owner is applied by force:
  id: seb66894a
  deleted: [PersistentVolumeClaim thescene/owned]
  recreated: [Deployment thescene/web]
  lost: [PersistentVolumeClaim thescene/owned]
  refused: 'one or more objects failed to apply, reason: Deployment.apps "web" is invalid: spec.replicas:
    Invalid value: -1: must be greater than or equal to 0'
  blamed: [web]
force meets server-side apply:
  id: sc920832c
  refused: 'one or more objects failed to apply, reason: Deployment.apps "web" is invalid: spec.selector:
    Invalid value: {"matchLabels":{"app":"other"}}: field is immutable'
  blamed: [web]
force is no use server-side: {id: sf2652902}
the project denies a new claim: {id: sdcc2a2b7, refused: one or more synchronization tasks are not valid}
validation is off: {id: s0c3c0fd8}
a field is misspelt server-side: {id: s75d5a1d7, refused: '[{''lastTransitionTime'': ''2026-12-31T12:23:42Z'',
    ''message'': ''Failed to compare desired state to live state: failed to calculate diff: error calculating
    structured merge diff: error building typed value from config resource: .spec.replicaz: field not
    declared in schema'', ''type'': ''ComparisonError''}]'}
a CRD is a hook:
  id: s872afb3d
  deleted: [Widget thescene/mine]
  recreated: [CRD widgets.thescene.acme.io]
  lost: [Widget thescene/mine]
a claim is Helm's install hook:
  id: sccd8a32b
  recreated: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
a claim is a hook that stays: {id: s56d66297}
a claim becomes a hook that goes:
  id: s790c57cb
  deleted: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
a claim becomes skipped: {id: sdc914e13}
a claim becomes a hook of failure:
  id: sd9bcab56
  deleted: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
crd-install is no hook:
  id: s96d42311
  lost: [Widget thescene/mine]
a claim only looks like a StatefulSet's:
  id: s8a7f1344
  deleted: [PersistentVolumeClaim thescene/backup-db-1]
  lost: [PersistentVolumeClaim thescene/backup-db-1]
the replicas are ignored: {id: s2af790bb}
the claim templates are ignored: {id: sa102eb1c}
another field is ignored:
  id: se530f2cf
  refused: 'one or more objects failed to apply, reason: error when patching FILE: Deployment.apps "web"
    is invalid: spec.selector: Invalid value: {"matchLabels":{"app":"other"}}: field is immutable'
  blamed: [web]
a replaced claim's volume is ignored: {id: s7817790c}
a managed namespace is dropped: {id: s534e4226}
a failed sync deletes a hook that has not run:
  id: s6afd9f73
  deleted: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
  refused: 'one or more objects failed to apply, reason: error when patching FILE: Deployment.apps "web"
    is invalid: spec.replicas: Invalid value: -1: must be greater than or equal to 0'
  blamed: [web]
a failed sync runs its hook:
  id: sd5166039
  recreated: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
  refused: 'one or more synchronization tasks completed unsuccessfully, reason: error when patching FILE:
    Deployment.apps "web" is invalid: spec.replicas: Invalid value: -1: must be greater than or equal
    to 0'
  blamed: [web]
a hook is dropped: {id: sfdf5c52d}
a hook is there at a removal:
  id: s525d3b20
  deleted: [ConfigMap thescene/version, PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
pruning orphans:
  id: s360e4cf6
  deleted: [Deployment thescene/web]
a namespace is created: {id: s1acceacf}
the destination moves:
  id: s3ab68144
  deleted: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
the destination decides: {id: s7cede45a}
a chart's crds/ is applied:
  id: s9fbdd037
  lost: [Widget thescene/mine]
a claim is not deleted:
  id: s6a8c615a
  deleted: [ConfigMap thescene/version]
nothing is deleted:
  id: s8c8e76ea
  deleted: [ConfigMap thescene/settings, ConfigMap thescene/version, PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
Prune=false does not stop a removal:
  id: sbf65bbb9
  deleted: [ConfigMap thescene/version, PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
a yes to pruning is needed at a removal:
  id: sa3562af0
  deleted: [ConfigMap thescene/version, PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
a selector is applied by force:
  id: sd4acfc40
  recreated: [Deployment thescene/web]
force is taken off: {id: sc7d2f143}
the removal needs a yes:
  id: s61fa7b58
  deleted: [ConfigMap thescene/version, PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
  hung: true
a member has an owner:
  id: sea580c81
  deleted: [ConfigMap thescene/version]
a member with an owner is dropped: {id: s34ff99e9}
the project denies a claim:
  id: s6971a295
  deleted: [ConfigMap thescene/version]
an id is copied:
  id: s2eb1df14
  deleted: [ConfigMap thescene/settings]
an id is copied before a removal:
  id: s385d6d02
  deleted: [ConfigMap thescene/settings, ConfigMap thescene/version, PersistentVolumeClaim thescene/copy]
  lost: [PersistentVolumeClaim thescene/copy]
the label is only Helm's:
  id: s47fdb7df
  deleted: [ConfigMap thescene/version]
a labelled StatefulSet is dropped:
  id: s32037371
  deleted: [PersistentVolumeClaim thescene/data-db-0, StatefulSet thescene/db]
  lost: [PersistentVolumeClaim thescene/data-db-0]
a labelled StatefulSet stays: {id: s8220cee1}
a labelled StatefulSet is removed:
  id: s4f6f67ae
  deleted: [ConfigMap thescene/version, PersistentVolumeClaim thescene/data-db-0, StatefulSet thescene/db]
  lost: [PersistentVolumeClaim thescene/data-db-0]
an id is left from another method:
  id: s15e5590c
  deleted: [ConfigMap thescene/settings, ConfigMap thescene/version, PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
a stranger has the label:
  id: s6996928d
  deleted: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
a labelled CRD is dropped:
  id: se80a9698
  deleted: [CRD widgets.thescene.acme.io, Widget thescene/mine]
  lost: [Widget thescene/mine]
it tracks by a label of its own:
  id: sf2d2c8d3
  deleted: [PersistentVolumeClaim thescene/data, StatefulSet thescene/db]
  lost: [PersistentVolumeClaim thescene/data]
