a CRD with its operator:
  cluster:
    CRD widgets.acme.io:
    Operator ops/brain:
  expect: {}

a CRD alone:
  cluster:
    CRD widgets.acme.io:
  expect: {leftover-crd: info}

an object of a release that is gone:
  cluster:
    ConfigMap ops/a: &marked
      annotations: {meta.helm.sh/release-name: acme, meta.helm.sh/release-namespace: ops}
  expect: {leftover-of-release: info}

an object of a release that exists:
  cluster:
    ConfigMap ops/a: *marked
    Release ops/acme: {objects: {}}
  expect: {}

a binding to an account that is gone, and its role:
  cluster:
    ServiceAccount ops/other: {apiVersion: v1}
    ClusterRole acme: {apiVersion: rbac.authorization.k8s.io/v1}
    ClusterRoleBinding acme:
      apiVersion: rbac.authorization.k8s.io/v1
      roleRef: {kind: ClusterRole, name: acme}
      subjects: [{kind: ServiceAccount, namespace: ops, name: acme}]
  expect: {leftover-binding: info, leftover-rbac: info}

an operator version that no Subscription claims:
  cluster:
    ClusterServiceVersion ops/acme.v1.0.0: {apiVersion: operators.coreos.com/v1alpha1}
  expect: {leftover-operator-version: info}
