a harmless install:
  cluster:
    Namespace shop:
  manifests:
    Deployment shop/web:
    Service shop/web:
  expect: []

a harmless upgrade of a release:
  cluster:
    ConfigMap shop/settings: &owned
      labels: &of-acme {app.kubernetes.io/instance: acme, app.kubernetes.io/managed-by: Helm}
      annotations: {meta.helm.sh/release-name: acme, meta.helm.sh/release-namespace: shop}
    Release shop/acme: {objects: {ConfigMap shop/settings: }}
  manifests:
    ConfigMap shop/settings: {labels: *of-acme}
  expect: []

an object whose CRD is nowhere:
  cluster:
    Namespace shop:
  manifests:
    Widget shop/a:
  expect:
    - [error, manifest-kind-not-served, Widget shop/a]

an object that comes with its CRD:
  cluster:
    Namespace shop:
  manifests:
    CRD widgets.acme.io:
    Widget shop/a:
  expect:
    - [info, manifest-not-tried, Widget shop/a]

a reinstall over a CRD that is being deleted:
  cluster:
    CRD widgets.acme.io: {deleted: 3600, finalizers: [customresourcecleanup.apiextensions.k8s.io]}
  manifests:
    CRD widgets.acme.io:
  expect:
    - [error, manifest-crd-terminating, CRD widgets.acme.io]

into a namespace that is being deleted:
  cluster:
    Namespace shop: {deleted: 3600}
  manifests:
    ConfigMap shop/settings:
  expect:
    - [error, manifest-namespace-terminating, Namespace shop]

into a namespace that does not exist:
  manifests:
    ConfigMap shop/settings:
  expect:
    - [error, manifest-namespace-missing, ConfigMap shop/settings]

over an object that is being deleted:
  cluster:
    CRD widgets.acme.io:
    Widget shop/a: {deleted: 3600, finalizers: [acme.io/cleanup]}
  manifests:
    Widget shop/a:
  expect:
    - [error, manifest-object-terminating, Widget shop/a]

a CRD without a version that is still stored:
  cluster:
    CRD widgets.acme.io: {versions: [v1, v2], status: {storedVersions: [v1, v2]}}
  manifests:
    CRD widgets.acme.io: {versions: [v2]}
  expect:
    - [error, manifest-drops-stored-version, CRD widgets.acme.io]

a dead webhook intercepts the object:
  cluster:
    Namespace shop:
    CRD widgets.acme.io:
    ValidatingWebhookConfiguration acme: {webhook: {service: ops/hook, operations: [CREATE]}}
  manifests:
    Widget shop/a:
  expect:
    - [error, manifest-dead-webhook, Widget shop/a]

the server finds it invalid:
  cluster:
    Namespace shop:
  manifests:
    Deployment shop/web: {spec: {replicas: -1}}
  refused:
    Deployment shop/web:
      - 422
      - 'Deployment.apps "web" is invalid: spec.replicas: must be greater than or equal to 0'
  expect:
    - [error, manifest-rejected, Deployment shop/web]

the user may not apply it:
  cluster:
    Namespace shop:
  manifests:
    ConfigMap shop/settings:
  refused:
    ConfigMap shop/settings:
      - 403
      - 'configmaps "settings" is forbidden: User "ada" cannot patch resource "configmaps"'
  expect:
    - [warning, manifest-untested, ConfigMap shop/settings]

another release owns the object:
  cluster:
    ConfigMap shop/settings: *owned
  manifests:
    ConfigMap shop/settings:
      labels: {app.kubernetes.io/instance: rival, app.kubernetes.io/managed-by: Helm}
  expect:
    - [error, manifest-owned-elsewhere, ConfigMap shop/settings]
    - [info, manifest-replaces-unknown, ConfigMap shop/settings]

labelled for Helm, over an object that no release owns:
  cluster:
    ConfigMap shop/settings:
  manifests:
    ConfigMap shop/settings: {labels: *of-acme}
  expect:
    - [warning, manifest-exists-outside-helm, ConfigMap shop/settings]

a release owns the object, and the manifest names none:
  cluster:
    ConfigMap shop/settings: *owned
    Release shop/acme: {objects: {ConfigMap shop/settings: }}
  manifests:
    ConfigMap shop/settings:
  expect:
    - [info, manifest-owner-unclear, ConfigMap shop/settings]

the new version has the Service, but not its APIService:
  cluster:
    Backend ops/stats:
    APIService v1.stats.acme.io: {service: ops/stats}
  manifests:
    Service ops/stats:
  expect:
    - [warning, manifest-leaves-registration, APIService v1.stats.acme.io]

a CRD that describes no field:
  manifests:
    CRD widgets.acme.io:
      spec:
        versions:
          - name: v1
            served: true
            storage: true
            schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
  expect:
    - [info, manifest-crd-without-schema, CRD widgets.acme.io]

a webhook that speaks only v1beta1:
  cluster:
    Backend ops/hook:
    ValidatingWebhookConfiguration acme: {webhook: {service: ops/hook}}
  manifests:
    ValidatingWebhookConfiguration acme:
      webhook: {service: ops/hook, admissionReviewVersions: [v1beta1]}
  expect:
    - [info, manifest-old-admission-review, ValidatingWebhookConfiguration acme]

the new chart lacks a claim and the controller:
  cluster:
    ConfigMap shop/settings: *owned
    PersistentVolumeClaim shop/data:
    CRD widgets.acme.io:
    Operator shop/acme-operator:
    Widget shop/a: {finalizers: [acme.io/cleanup]}
    Release shop/acme:
      objects: {ConfigMap shop/settings: , PersistentVolumeClaim shop/data: , Deployment shop/acme-operator: }
  template: acme/templates/all.yaml
  manifests:
    ConfigMap shop/settings:
  expect:
    - [error, manifest-destroys-data, PersistentVolumeClaim shop/data]
    - [error, manifest-strands-object, Widget shop/a]
    - [info, manifest-removes, Release shop/acme]

a new workload whose role cannot update the object does not replace its controller:
  cluster: &losing-its-controller
    ConfigMap shop/settings: *owned
    CRD widgets.acme.io:
    Operator shop/acme-operator:
    Widget shop/a: {finalizers: [acme.io/cleanup]}
    ClusterRole view:
      apiVersion: rbac.authorization.k8s.io/v1
      rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get]}]
    Release shop/acme: {objects: {ConfigMap shop/settings: , Deployment shop/acme-operator: }}
  template: acme/templates/all.yaml
  manifests: &with-a-console
    ConfigMap shop/settings:
    Deployment shop/console: {spec: {template: {spec: {serviceAccountName: console}}}}
    ClusterRoleBinding console: &of-the-console
      apiVersion: rbac.authorization.k8s.io/v1
      roleRef: {kind: ClusterRole, name: view}
      subjects: [{kind: ServiceAccount, namespace: shop, name: console}]
  expect: &stranding
    - [error, manifest-strands-object, Widget shop/a]
    - [info, manifest-removes, Release shop/acme]

nor does one whose new role has no rules:
  cluster: *losing-its-controller
  template: acme/templates/all.yaml
  manifests:
    <<: *with-a-console
    ClusterRole console: {apiVersion: rbac.authorization.k8s.io/v1, rules: []}
    ClusterRoleBinding console: {<<: *of-the-console, roleRef: {kind: ClusterRole, name: console}}
  expect: *stranding

a new workload that is bound to the old controller's role replaces it:
  cluster: *losing-its-controller
  template: acme/templates/all.yaml
  manifests:
    <<: *with-a-console
    ClusterRoleBinding console: {<<: *of-the-console, roleRef: {kind: ClusterRole, name: acme-operator}}
  expect:
    - [info, manifest-removes, Release shop/acme]

a CRD loses a field, and changes the type of another:
  cluster: &sized
    CRD widgets.acme.io: {fields: {size: {type: integer}, tier: {type: string}}}
    Widget shop/a: {spec: {size: 1, tier: gold}}
  manifests:
    CRD widgets.acme.io: {fields: {size: {type: string}}}
  expect:
    - [error, manifest-crd-drops-fields, CRD widgets.acme.io]
    - [error, manifest-crd-rejects-objects, CRD widgets.acme.io]

a CRD gets a bound that its objects meet:
  cluster: *sized
  manifests:
    CRD widgets.acme.io: {fields: {size: {type: integer, maximum: 9}, tier: {type: string}}}
  expect:
    - [info, manifest-crd-narrows, CRD widgets.acme.io]

a CRD in crds/ gains a field:
  cluster:
    CRD widgets.acme.io:
  template: acme/crds/widgets.yaml
  flags: {applier: helm3}
  manifests:
    CRD widgets.acme.io: {fields: {size: {type: integer}, tier: {type: string}}}
  expect:
    - [warning, manifest-crd-not-upgraded, CRD widgets.acme.io]

a first install by an unknown Helm may overwrite a CRD from crds/:
  cluster:
    CRD widgets.acme.io:
    Widget shop/a: {spec: {size: 1}}
  template: acme/crds/widgets.yaml
  manifests:
    CRD widgets.acme.io: {fields: {tier: {type: string}}}
  expect:
    - [error, manifest-crd-drops-fields, CRD widgets.acme.io]

Argo CD replaces a Deployment by force:
  cluster:
    Deployment shop/web: &anew
      annotations: {argocd.argoproj.io/sync-options: "Force=true,Replace=true"}
  flags: {applier: argocd}
  manifests:
    Deployment shop/web: *anew
  expect:
    - [info, manifest-recreates, Deployment shop/web]

a CRD drops a version that a client writes:
  cluster: &written-as-v1
    CRD widgets.acme.io: {versions: [v1, v2]}
    Widget shop/a: {writer: kubectl-create}
  manifests:
    CRD widgets.acme.io: {versions: [v2]}
  expect:
    - [error, manifest-stale-managed-fields, CRD widgets.acme.io]
    - [error, manifest-version-unserved, CRD widgets.acme.io]

a CRD deprecates a version that a client writes:
  cluster: *written-as-v1
  manifests:
    CRD widgets.acme.io:
      spec:
        versions:
          - name: v1
            served: true
            deprecated: true
            schema: &as-before
              openAPIV3Schema:
                type: object
                properties: {spec: {type: object, properties: {size: {type: integer}}}}
          - {name: v2, served: true, storage: true, schema: *as-before}
  expect:
    - [warning, manifest-version-deprecated, CRD widgets.acme.io]

an APIService without its Service:
  cluster:
    APIService v1.other.acme.io: {service: ops/other}
    Backend ops/other:
  manifests:
    APIService v1.stats.acme.io: {service: ops/stats}
  expect:
    - [error, manifest-service-missing, APIService v1.stats.acme.io]

another manager owns a field:
  cluster:
    Deployment shop/web:
  flags: {applier: server-side}
  manifests:
    Deployment shop/web:
  refused:
    Deployment shop/web: [409, 'Apply failed with 1 conflict: conflict with "tuner": .spec.replicas']
  expect:
    - [error, manifest-conflict, Deployment shop/web]

the server warns:
  cluster:
    Namespace shop:
  manifests:
    Deployment shop/web:
  warned: {Deployment shop/web: would violate PodSecurity}
  expect:
    - [warning, manifest-server-warning, Deployment shop/web]

too large for client-side apply:
  cluster:
    Namespace shop:
  flags: {applier: kubectl}
  manifests:
    ConfigMap shop/large:
      a: &a [&s xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx, *s, *s, *s, *s, *s, *s, *s]
      b: &b [*a, *a, *a, *a, *a, *a, *a, *a]
      c: &c [*b, *b, *b, *b, *b, *b, *b, *b]
      d: [*c, *c, *c, *c, *c, *c, *c, *c]
  expect:
    - [error, manifest-too-large, ConfigMap shop/large]

a test, and a hook that is left from the last run:
  cluster:
    ConfigMap shop/hook:
  flags: {applier: helm}
  manifests:
    Pod shop/test: {annotations: {helm.sh/hook: test}}
    ConfigMap shop/hook:
      annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded}
  expect:
    - [error, manifest-hook-exists, ConfigMap shop/hook]
    - [info, manifest-not-applied, Pod shop/test]

encrypted with SOPS:
  cluster:
    Namespace shop:
  manifests:
    ConfigMap shop/settings: {sops: {mac: "ENC[x]"}}
  expect:
    - [info, manifest-encrypted, ConfigMap shop/settings]

the target's own server objects:
  cluster:
    Namespace shop:
  flags: {target-version: "1.35"}
  manifests:
    Deployment shop/web:
    Service shop/web:
  rehearsed:
    Deployment shop/web: {origin: manifest, says: {refusal: it is invalid}}
    Service shop/web: {origin: manifest, says: {warnings: [spec.x is deprecated]}}
  expect:
    - [error, manifest-rehearsal-refused, Deployment shop/web]
    - [warning, manifest-rehearsal-warning, Service shop/web]

a forced CRD drops its stored version, and no dry run is made:
  cluster:
    CRD widgets.acme.io:
    Widget shop/a:
  flags: {applier: flux}
  manifests:
    CRD widgets.acme.io: {versions: [v2], annotations: {kustomize.toolkit.fluxcd.io/force: enabled}}
  expect:
    - [error, manifest-destroys-data, CRD widgets.acme.io]
    - [info, manifest-recreates, CRD widgets.acme.io]

a volume loses its protection as its claim is dropped:
  cluster:
    ConfigMap shop/settings: *owned
    PersistentVolumeClaim shop/data:
    PersistentVolume disk:
      apiVersion: v1
      spec: {persistentVolumeReclaimPolicy: Retain, claimRef: {namespace: shop, name: data}}
    Release shop/acme:
      objects: {ConfigMap shop/settings: , PersistentVolumeClaim shop/data: , PersistentVolume disk: {apiVersion: v1}}
  template: acme/templates/all.yaml
  flags: {replaces: [acme]}
  manifests:
    ConfigMap shop/settings:
    PersistentVolume disk: {apiVersion: v1, spec: {persistentVolumeReclaimPolicy: Delete}}
  expect:
    - [error, manifest-destroys-data, PersistentVolumeClaim shop/data]
    - [info, manifest-removes, Release shop/acme]

an upgrade with a hook, a value that has gone, and a chart for older clusters:
  cluster:
    Release ops/acme: {objects: {}, knows: [image.tag]}
  helm: {action: upgrade, kubeVersion: "<1.35.0-0", unknown: [image.tag, never.known]}
  flags: {replaces: [helm/ops/acme], target-version: "1.35"}
  manifests:
    Pod ops/migrate: {annotations: {helm.sh/hook: pre-upgrade}}
  expect:
    - [error, manifest-kube-version, Release ops/acme]
    - [warning, manifest-values-ignored, Release ops/acme]
    - [info, manifest-runs-hooks, Pod ops/migrate]

an install beside a claim that was kept:
  cluster:
    PersistentVolumeClaim ops/data:
  flags: {applier: kubectl}
  manifests:
    PersistentVolumeClaim ops/data:
    Deployment ops/db:
      spec: {template: {spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}}
  expect:
    - [info, manifest-reuses-claim, Deployment ops/db]

a Kustomization uses a variable that has no value:
  flags:
    unset: [DOMAIN]
  expect:
    - [warning, manifest-variable-unset, Kustomization ops/acme]

the new role drops an API group that has objects:
  cluster: &watched
    CRD widgets.acme.io:
    Widget shop/a:
    ClusterRole acme: &watching
      apiVersion: rbac.authorization.k8s.io/v1
      rules: [{apiGroups: [acme.io], resources: ["*"], verbs: [watch]}]
    ClusterRoleBinding acme:
      apiVersion: rbac.authorization.k8s.io/v1
      roleRef: {kind: ClusterRole, name: acme}
      subjects: [{kind: ServiceAccount, namespace: ops, name: acme}]
  manifests:
    ClusterRole acme: &empty-role {apiVersion: rbac.authorization.k8s.io/v1, rules: []}
  expect:
    - [warning, manifest-abandons-objects, ClusterRole acme]

a bystander's role drops an API group:
  cluster:
    <<: *watched
    ClusterRoleBinding acme:
      apiVersion: rbac.authorization.k8s.io/v1
      roleRef: {kind: ClusterRole, name: cluster-admin}
      subjects: [{kind: ServiceAccount, namespace: ops, name: acme}]
    ClusterRole metrics: *watching
    ClusterRoleBinding metrics: &of-metrics
      apiVersion: rbac.authorization.k8s.io/v1
      roleRef: {kind: ClusterRole, name: metrics}
      subjects: [{kind: ServiceAccount, namespace: ops, name: metrics}]
  manifests:
    ClusterRole metrics: *empty-role
  expect: []

a bystander does not stand in for the controller whose role drops an API group:
  cluster:
    <<: *watched
    ClusterRole metrics: *watching
    ClusterRoleBinding metrics: *of-metrics
  manifests:
    ClusterRole acme: *empty-role
  expect:
    - [warning, manifest-abandons-objects, ClusterRole acme]

a role of another name is a controller's if it writes the status:
  cluster:
    CRD widgets.acme.io:
    Widget shop/a:
    ClusterRole metrics:
      apiVersion: rbac.authorization.k8s.io/v1
      rules:
        - {apiGroups: [acme.io], resources: [widgets], verbs: [watch]}
        - {apiGroups: [acme.io], resources: [widgets/status], verbs: [update]}
    ClusterRoleBinding metrics: *of-metrics
  manifests:
    ClusterRole metrics: *empty-role
  expect:
    - [warning, manifest-abandons-objects, ClusterRole metrics]

the rights on an API group move to another role:
  cluster: *watched
  manifests:
    ClusterRole acme: *empty-role
    ClusterRole acme-reader: *watching
  expect: []

an aggregated role has no rules in its manifest:
  cluster: *watched
  manifests:
    ClusterRole acme: {<<: *empty-role, aggregationRule: {}}
  expect: []

without a dry run, a StatefulSet gives its pods an invalid label:
  cluster:
    StatefulSet shop/other: {apiVersion: apps/v1}
  manifests:
    StatefulSet shop/db: {apiVersion: apps/v1, spec: {template: {metadata: {labels: {version: 1.0+b}}}}}
  refused:
    StatefulSet shop/db: [403, 'statefulsets.apps is forbidden: User "ada" cannot patch resource']
  expect:
    - [error, manifest-rejected, StatefulSet shop/db]
