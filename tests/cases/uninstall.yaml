a plain application:
  cluster:
    <<: &application
      Deployment ops/web:
      Service ops/web:
    Release ops/acme: {objects: *application}
  flags: &acme {uninstall: acme}
  expect:
    - [info, uninstall-order, Release ops/acme]

a release that is named with its tool:
  cluster:
    <<: *application
    Release ops/acme: {objects: *application}
  flags: {uninstall: helm/acme}
  expect:
    - [info, uninstall-order, Release ops/acme]

the operator goes before its objects:
  cluster:
    <<: &operator
      Operator ops/acme-operator:
    Release ops/acme: {objects: *operator}
    CRD widgets.acme.io:
    Widget shop/a: {finalizers: [acme.io/cleanup], writer: acme-operator}
  flags: *acme
  expect:
    - [error, uninstall-strands-object, Widget shop/a]
    - [info, uninstall-order, Release ops/acme]

an APIService outlives its Service:
  cluster:
    <<: *application
    Release ops/acme: {objects: *application}
    APIService v1.stats.acme.io: {service: ops/web}
  flags: *acme
  expect:
    - [error, uninstall-leaves-registration, APIService v1.stats.acme.io]
    - [info, uninstall-order, Release ops/acme]

its CRD takes other people's objects along:
  cluster:
    <<: &crd
      CRD widgets.acme.io:
    Release ops/acme: {objects: *crd}
    Widget shop/a:
  flags: *acme
  expect:
    - [error, uninstall-destroys-data, CRD widgets.acme.io]
    - [info, uninstall-order, Release ops/acme]

its claim is deleted:
  cluster:
    <<: &claim
      PersistentVolumeClaim ops/data:
    Release ops/acme: {objects: *claim}
  flags: *acme
  expect:
    - [warning, uninstall-destroys-data, PersistentVolumeClaim ops/data]
    - [info, uninstall-order, Release ops/acme]

a cleanup that drops a database:
  cluster:
    <<: &database
      Widget ops/a: {finalizers: [database.k8s.mariadb.com/finalizer], writer: acme-operator}
    Operator ops/acme-operator:
    CRD widgets.acme.io:
    Release ops/acme: {objects: *database}
  flags: *acme
  expect:
    - [error, uninstall-destroys-data, Widget ops/a]
    - [info, uninstall-order, Release ops/acme]

a load balancer goes with its Service:
  cluster:
    <<: &balanced
      Service ops/web: {finalizers: [service.k8s.aws/resources], writer: aws-load-balancer-controller}
    Operator kube-system/aws-load-balancer-controller:
    Release ops/acme: {objects: *balanced}
  flags: *acme
  expect:
    - [info, uninstall-order, Release ops/acme]

an agent goes, whose taint every node gets when it stops:
  cluster:
    <<: &agent
      DaemonSet ops/cilium:
    Release ops/acme: {objects: *agent}
  flags: *acme
  expect:
    - [warning, uninstall-leaves-taint, DaemonSet ops/cilium]
    - [info, uninstall-order, Release ops/acme]

a log collector goes, which tolerates the taints of other agents:
  cluster:
    <<: &collector
      DaemonSet ops/logs:
        spec: {template: {spec: {tolerations: [{key: ebs.csi.aws.com/agent-not-ready}]}}}
    DaemonSet ops/cilium:
    Release ops/acme: {objects: *collector}
  flags: *acme
  expect:
    - [info, uninstall-order, Release ops/acme]
