a CRD with its operator:
  cluster:
    CRD widgets.acme.io:
    Operator ops/brain:
  expect: []

a CRD alone:
  cluster:
    CRD widgets.acme.io:
  expect:
    - [info, leftover-crd, CRD widgets.acme.io]

an object of a release that is gone:
  cluster:
    ConfigMap ops/a: &marked
      annotations: {meta.helm.sh/release-name: acme, meta.helm.sh/release-namespace: ops}
  expect:
    - [info, leftover-of-release, ConfigMap ops/a]

an object of a release that exists:
  cluster:
    ConfigMap ops/a: *marked
    Release ops/acme: {objects: {}}
  expect: []

a binding to an account that is gone, and its role:
  cluster:
    ServiceAccount ops/other: {apiVersion: v1}
    ClusterRole acme: {apiVersion: rbac.authorization.k8s.io/v1}
    ClusterRoleBinding acme:
      apiVersion: rbac.authorization.k8s.io/v1
      roleRef: {kind: ClusterRole, name: acme}
      subjects: [{kind: ServiceAccount, namespace: ops, name: acme}]
  expect:
    - [info, leftover-rbac, ClusterRole acme]
    - [info, leftover-binding, ClusterRoleBinding acme]

an operator version that no Subscription claims:
  cluster:
    ClusterServiceVersion ops/acme.v1.0.0: {apiVersion: operators.coreos.com/v1alpha1}
  expect:
    - [info, leftover-operator-version, ClusterServiceVersion ops/acme.v1.0.0]
