a harmless install:
  cluster:
    Namespace shop:
  manifests:
    Deployment shop/web:
    Service shop/web:
  expect: {}

a harmless upgrade of a release:
  cluster:
    ConfigMap shop/settings: &owned
      labels: &of-acme {app.kubernetes.io/instance: acme, app.kubernetes.io/managed-by: Helm}
      annotations: {meta.helm.sh/release-name: acme, meta.helm.sh/release-namespace: shop}
  manifests:
    ConfigMap shop/settings: {labels: *of-acme}
  expect: {}

an object whose CRD is nowhere:
  cluster:
    Namespace shop:
  manifests:
    Widget shop/a:
  expect: {manifest-kind-not-served: error}

an object that comes with its CRD:
  cluster:
    Namespace shop:
  manifests:
    CRD widgets.acme.io:
    Widget shop/a:
  expect: {manifest-not-tried: info}

a reinstall over a CRD that is being deleted:
  cluster:
    CRD widgets.acme.io: {deleted: 3600, finalizers: [customresourcecleanup.apiextensions.k8s.io]}
  manifests:
    CRD widgets.acme.io:
  expect: {manifest-crd-terminating: error}

into a namespace that is being deleted:
  cluster:
    Namespace shop: {deleted: 3600}
  manifests:
    ConfigMap shop/settings:
  expect: {manifest-namespace-terminating: error}

into a namespace that does not exist:
  manifests:
    ConfigMap shop/settings:
  expect: {manifest-namespace-missing: error}

over an object that is being deleted:
  cluster:
    CRD widgets.acme.io:
    Widget shop/a: {deleted: 3600, finalizers: [acme.io/cleanup]}
  manifests:
    Widget shop/a:
  expect: {manifest-object-terminating: error}

a CRD without a version that is still stored:
  cluster:
    CRD widgets.acme.io: {versions: [v1, v2], status: {storedVersions: [v1, v2]}}
  manifests:
    CRD widgets.acme.io: {versions: [v2]}
  expect: {manifest-drops-stored-version: error}

a dead webhook intercepts the object:
  cluster:
    Namespace shop:
    CRD widgets.acme.io:
    ValidatingWebhookConfiguration acme: {webhook: {service: ops/hook, operations: [CREATE]}}
  manifests:
    Widget shop/a:
  expect: {manifest-dead-webhook: error}

the server finds it invalid:
  cluster:
    Namespace shop:
  manifests:
    Deployment shop/web: {spec: {replicas: -1}}
  refused:
    Deployment shop/web:
      - 422
      - 'Deployment.apps "web" is invalid: spec.replicas: must be greater than or equal to 0'
  expect: {manifest-rejected: error}

the user may not apply it:
  cluster:
    Namespace shop:
  manifests:
    ConfigMap shop/settings:
  refused:
    ConfigMap shop/settings:
      - 403
      - 'configmaps "settings" is forbidden: User "ada" cannot patch resource "configmaps"'
  expect: {manifest-untested: warning}

another release owns the object:
  cluster:
    ConfigMap shop/settings: *owned
  manifests:
    ConfigMap shop/settings:
      labels: {app.kubernetes.io/instance: rival, app.kubernetes.io/managed-by: Helm}
  expect: {manifest-owned-elsewhere: error}

labelled for Helm, over an object that no release owns:
  cluster:
    ConfigMap shop/settings:
  manifests:
    ConfigMap shop/settings: {labels: *of-acme}
  expect: {manifest-exists-outside-helm: warning}

a release owns the object, and the manifest names none:
  cluster:
    ConfigMap shop/settings: *owned
  manifests:
    ConfigMap shop/settings:
  expect: {manifest-owner-unclear: info}

the new version has the Service, but not its APIService:
  cluster:
    Backend ops/stats:
    APIService v1.stats.acme.io: {service: ops/stats}
  manifests:
    Service ops/stats:
  expect: {manifest-leaves-registration: warning}

a CRD that describes no field:
  manifests:
    CRD widgets.acme.io:
      spec:
        versions:
          - name: v1
            served: true
            storage: true
            schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
  expect: {manifest-crd-without-schema: info}

a webhook that speaks only v1beta1:
  cluster:
    Backend ops/hook:
    ValidatingWebhookConfiguration acme: {webhook: {service: ops/hook}}
  manifests:
    ValidatingWebhookConfiguration acme:
      webhook: {service: ops/hook, admissionReviewVersions: [v1beta1]}
  expect: {manifest-old-admission-review: info}
