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
an autoscaler has the replicas:
  id: s5e8b5f95
  deleted: [PersistentVolumeClaim thescene/data-db-1, PersistentVolumeClaim thescene/data-db-2]
  lost: [PersistentVolumeClaim thescene/data-db-1, PersistentVolumeClaim thescene/data-db-2]
a selector changes:
  id: s68497735
  refused: 'Helm upgrade failed for release thescene/thescene with chart thescene@2.0.0: cannot patch
    "web" with kind Deployment: Deployment.apps "web" is invalid: spec.selector: Invalid value: {"matchLabels":{"app":"other"}}:
    field is immutable Failed to upgrade after 1 attempt(s)'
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
a kept claim is dropped: {id: s29d952a4}
keep is only a label:
  id: sf8cd76cf
  deleted: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
keep is only on the live object: {id: s961c7778}
keep is only on the live object at a removal:
  id: s73f2f096
  deleted: [ConfigMap thescene/version, PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
a claim is a hook:
  id: s62894f06
  recreated: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
a hook is in capitals:
  id: sd5274fcd
  recreated: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
a hook owns a claim:
  id: s3f280e70
  deleted: [PersistentVolumeClaim thescene/data]
  recreated: [ConfigMap thescene/settings]
  lost: [PersistentVolumeClaim thescene/data]
a claim becomes a hook:
  id: se19cabbe
  deleted: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
a CRD is a hook:
  id: s6897f420
  refused: 'Helm upgrade failed for release thescene/thescene with chart thescene@2.0.0: pre-upgrade hooks
    failed: warning: Hook pre-upgrade thescene/templates/1.yaml failed: 1 error occurred: * customresourcedefinitions.apiextensions.k8s.io
    "widgets.thescene.acme.io" already exists Failed to upgrade after 1 at'
  blamed: [widgets.thescene.acme.io]
a hook is left over:
  id: sd652a001
  refused: 'Helm upgrade failed for release thescene/thescene with chart thescene@2.0.0: pre-upgrade hooks
    failed: warning: Hook pre-upgrade thescene/templates/1.yaml failed: 1 error occurred: * configmaps
    "hook" already exists Failed to upgrade after 1 attempt(s)'
  blamed: [hook]
a hook takes a claim's name and is deleted:
  id: s39285057
  refused: 'Helm upgrade failed for release thescene/thescene with chart thescene@2.0.0: post-upgrade
    hooks failed: warning: Hook post-upgrade thescene/templates/1.yaml failed: 1 error occurred: * persistentvolumeclaims
    "data" already exists Failed to upgrade after 1 attempt(s)'
  blamed: [data]
a claim is a hook of the removal:
  id: s42b8bb72
  deleted: [ConfigMap thescene/version]
  recreated: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
a CRD in crds/ loses a field: {id: s9e839f97}
a CRD moves to crds/:
  id: s4a4f4d5d
  deleted: [CRD widgets.thescene.acme.io, Widget thescene/mine]
  lost: [Widget thescene/mine]
a new CRD in crds/ is used: {id: s3ae4a5b8}
an install meets a CRD: {id: s6eed95d1}
an install has a misspelt field: {id: s99234e20}
an upgrade meets an object: {id: sf00a0488}
someone has scaled it: {id: s66baaecb}
an object moves to another version: {id: s85c82dc6}
the chart is renamed:
  id: sd7aa47fa
  recreated: [ConfigMap thescene/settings, ConfigMap thescene/version, PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
it is renamed while suspended:
  id: s286af6ba
  recreated: [ConfigMap thescene/settings, ConfigMap thescene/version, PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
the release is renamed:
  id: s21cd85a5
  recreated: [ConfigMap thescene/settings, ConfigMap thescene/version, PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
the storage moves:
  id: s5c7ef260
  recreated: [ConfigMap thescene/settings, ConfigMap thescene/version, PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
the target moves:
  id: s2b106b51
  recreated: [ConfigMap thescene/version, PersistentVolumeClaim thescene/placed]
  lost: [PersistentVolumeClaim thescene/placed]
a renamed release has an owner:
  id: sc2aa4835
  deleted: [PersistentVolumeClaim thescene/owned]
  recreated: [ConfigMap thescene/version, Deployment thescene/web]
  lost: [PersistentVolumeClaim thescene/owned]
CRDs are skipped: {id: s8004617d}
CRDs are replaced:
  id: s9099537c
  lost: [Widget thescene/mine]
a new CRD is skipped:
  id: see91bbbe
  refused: 'Helm upgrade failed for release thescene/thescene with chart thescene@2.0.0: resource mapping
    not found for name: "mine" namespace: "thescene" from "": no matches for kind "Widget" in version
    "thescene.acme.io/v1" ensure CRDs are installed first Running ''upgrade'' action with timeout of 5m0s'
  blamed: [mine, version]
an install skips CRDs: {id: s8ad37785}
a namespace is created: {id: sb0c5f9ff}
a failed upgrade is uninstalled:
  id: sb86cfa79
  deleted: [Deployment thescene/web]
  recreated: [ConfigMap thescene/version, PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
  refused: 'Helm uninstall remediation for release thescene/thescene.v2 with chart thescene@2.0.0 succeeded
    Helm upgrade failed for release thescene/thescene with chart thescene@2.0.0: cannot patch "web" with
    kind Deployment: Deployment.apps "web" is invalid: spec.replicas: Invalid value: -1: must be greater
    th'
  blamed: [web]
a failed upgrade is rolled back:
  id: sba978705
  refused: 'Helm rollback to previous release thescene/thescene.v1 with chart thescene@1.0.0 succeeded
    Helm upgrade failed for release thescene/thescene with chart thescene@2.0.0: cannot patch "web" with
    kind Deployment: Deployment.apps "web" is invalid: spec.replicas: Invalid value: -1: must be greater
    than or'
  blamed: [web]
a failed install is uninstalled with what it took over:
  id: sfb03d7d3
  deleted: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
  refused: 'Helm uninstall remediation for release thescene/thescene.v1 with chart thescene@2.0.0 succeeded
    Helm install failed for release thescene/thescene with chart thescene@2.0.0: failed to create resource:
    Deployment.apps "web" is invalid: spec.replicas: Invalid value: -1: must be greater than or equal
    to'
  blamed: [web]
a rollback deletes what it took over:
  id: sb973286f
  deleted: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
  refused: 'Helm rollback to previous release thescene/thescene.v1 with chart thescene@1.0.0 succeeded
    Helm upgrade failed for release thescene/thescene with chart thescene@2.0.0: cannot patch "web" with
    kind Deployment: Deployment.apps "web" is invalid: spec.replicas: Invalid value: -1: must be greater
    than or'
  blamed: [web]
a claim is a test:
  id: s0689079b
  recreated: [PersistentVolumeClaim thescene/data]
  lost: [PersistentVolumeClaim thescene/data]
the upgrade is forced:
  id: s3a0d73c9
  refused: 'Helm upgrade failed for release thescene/thescene with chart thescene@2.0.0: failed to replace
    object: PersistentVolumeClaim "data" is invalid: spec: Forbidden: spec is immutable after creation
    except resources.requests and volumeAttributesClassName for bound claims @@ -9,7 +9,7 @@ "storage":
    "1Gi" '
  blamed: [data]
another release has the object: {id: s97f06397}
it may not take ownership:
  id: s8e56ee06
  refused: 'Helm upgrade failed for release thescene/thescene with chart thescene@2.0.0: Unable to continue
    with update: ConfigMap "settings" in namespace "thescene" exists and cannot be imported into the current
    release: invalid ownership metadata; label validation error: missing key "app.kubernetes.io/managed'
  blamed: [settings]
dependents are orphaned:
  id: s824acf43
  deleted: [ConfigMap thescene/version, Deployment thescene/web, StatefulSet thescene/db]
it is suspended: {id: sf50385f4}
its account is gone: {id: sad7115d7}
