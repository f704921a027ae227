ready for the next version:
  cluster:
    Node worker:
    CRD widgets.acme.io: {versions: [v1, v2]}
    Deployment shop/web: {spec: {replicas: 3}, status: {readyReplicas: 3}}
    PodDisruptionBudget shop/web:
      spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
      status: {expectedPods: 3, currentHealthy: 3, disruptionsAllowed: 1}
  flags: &next {target-version: "1.35"}
  expect: []

objects may still be stored in an old version:
  cluster:
    CRD widgets.acme.io: {versions: [v1, v2], status: {storedVersions: [v1, v2]}}
  expect:
    - [info, stale-stored-versions, CRD widgets.acme.io]

a release holds an API that the target removes:
  server: v1.24.0
  cluster:
    Release ops/acme:
      objects: &old-cron-job
        CronJob ops/nightly: {apiVersion: batch/v1beta1}
  flags: {target-version: "1.25"}
  expect:
    - [error, removed-api-in-release, Release ops/acme]

a manifest uses an API that the target removes:
  server: v1.24.0
  manifests: *old-cron-job
  flags: {target-version: "1.25"}
  expect:
    - [error, removed-api-in-manifest, CronJob ops/nightly]

a client writes through an API that the target removes:
  server: v1.24.0
  cluster:
    CronJob ops/nightly: {apiVersion: batch/v1beta1, writer: deployer}
  flags: {target-version: "1.25"}
  expect:
    - [error, removed-api-in-use, CronJob ops/nightly]

two versions at once:
  server: v1.33.0
  flags: *next
  expect:
    - [info, target-skips-versions, Cluster version]

a version that kdoctor does not know:
  server: v1.98.0
  flags: {target-version: "1.99"}
  expect:
    - [warning, target-beyond-table, Cluster version]

a kubelet three versions behind the target:
  cluster:
    Node worker: {status: {nodeInfo: {kubeletVersion: v1.32.0}}}
  flags: *next
  expect: []

a kubelet four versions behind the target:
  cluster:
    Node worker: {status: {nodeInfo: {kubeletVersion: v1.31.0}}}
  flags: *next
  expect:
    - [error, kubelet-too-old, Node worker]

a budget that needs its only pod:
  cluster:
    Deployment shop/web:
    PodDisruptionBudget shop/web:
      spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
      status: {expectedPods: 1, currentHealthy: 1, disruptionsAllowed: 0}
  flags: *next
  expect:
    - [error, budget-blocks-drain, PodDisruptionBudget shop/web]

managedFields name a version that the CRD has dropped:
  cluster:
    CRD widgets.acme.io: {versions: [v2]}
    Widget shop/a: {writer: kubectl}
  expect:
    - [warning, stale-managed-fields, CRD widgets.acme.io]

a sound budget, and a pod that is not ready:
  cluster:
    Pod shop/web-0: &running {labels: {app: web}, status: {phase: Running}}
    Pod shop/web-1: *running
    PodDisruptionBudget shop/web: &tight
      spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
      status: {observedGeneration: 1, expectedPods: 2, desiredHealthy: 1}
  flags: *next
  refused:
    Pod shop/web-0: [429, "Cannot evict pod as it would violate the pod's disruption budget."]
  expect:
    - [error, budget-unhealthy-workload, PodDisruptionBudget shop/web]

a webhook refuses the eviction:
  cluster:
    Pod shop/web-0: *running
    PodDisruptionBudget shop/web: *tight
  flags: *next
  refused:
    Pod shop/web-0: [429, 'admission webhook "drain.acme.io" denied the request: it will be moved']
  expect:
    - [warning, eviction-refused, Pod shop/web-0]

a webhook must admit its own pods:
  cluster:
    Backend ops/hook:
    Deployment ops/hook:
    ValidatingWebhookConfiguration acme:
      webhook: {service: ops/hook, groups: [""], resources: [pods], operations: [CREATE]}
  flags: *next
  expect:
    - [warning, webhook-locks-itself-out, ValidatingWebhookConfiguration acme]

kube-proxy is four versions behind the target:
  cluster:
    DaemonSet kube-system/kube-proxy:
      spec: {template: {spec: {containers: [{image: "registry.k8s.io/kube-proxy:v1.31.0"}]}}}
  flags: *next
  expect:
    - [error, kube-proxy-too-old, DaemonSet kube-system/kube-proxy]

objects of an alpha API that the target removes:
  cluster:
    VolumeAttributesClass fast: {apiVersion: storage.k8s.io/v1alpha1}
  flags: *next
  expect:
    - [error, removed-api-has-objects, API volumeattributesclasses.storage.k8s.io]

a client reads an API that the target removes:
  server: v1.24.0
  cluster:
    PodDisruptionBudget shop/web: {spec: {maxUnavailable: 1}}
  called: [{group: policy, version: v1beta1, resource: poddisruptionbudgets, removed_release: "1.25"}]
  flags: {target-version: "1.25"}
  expect:
    - [warning, removed-api-called, API poddisruptionbudgets.v1beta1.policy]

a client writes a deprecated version of a CRD:
  cluster:
    CRD widgets.acme.io: {spec: {versions: [{name: v1, served: true, storage: true, deprecated: true}]}}
    Widget shop/a: {writer: kubectl-create}
  flags: *next
  expect:
    - [warning, deprecated-crd-version-in-use, CRD widgets.acme.io]

the target's own server objects:
  flags: *next
  rehearsed:
    CRD widgets.acme.io: {origin: live CRD, says: {refusal: it is invalid}}
    Service shop/web: {origin: release, says: {warnings: [spec.x is deprecated]}}
  expect:
    - [warning, rehearsal-warning, Service shop/web]
    - [warning, rehearsal-refused, CRD widgets.acme.io]

add-ons of every age:
  cluster:
    Deployment keda/keda-operator:
      spec: {template: {spec: {containers: [{image: "ghcr.io/kedacore/keda:2.8.1"}]}}}
    Deployment kube-system/karpenter:
      spec: {template: {spec: {containers: [{image: "public.ecr.aws/karpenter/controller:1.6.0"}]}}}
    Deployment edge/nginx:
      spec: {template: {spec: {containers: [{image: "k8s.io/ingress-nginx/controller:v1.15.1"}]}}}
    Deployment ops/external-secrets:
      spec: {template: {spec: {containers: [{image: "ghcr.io/eso/external-secrets:v2.9.0"}]}}}
    Deployment ops/cert-manager:
      spec: {template: {spec: {containers: [{image: "jetstack/cert-manager-controller:v1.20.1"}]}}}
  flags: *next
  expect:
    - [warning, addon-unsupported, Deployment keda/keda-operator]
    - [error, addon-unsupported, Deployment kube-system/karpenter]
    - [warning, addon-retired, Deployment edge/nginx]
    - [info, addon-too-new, Deployment ops/external-secrets]

charts that end before the target, within it and after it:
  cluster:
    Release ops/before: {objects: {}, kubeVersion: ">=1.25.0-0 <1.35.0-0"}
    Release ops/within: {objects: {}, kubeVersion: "<=1.35.0"}
    Release ops/after: {objects: {}, kubeVersion: "1.30 - 1.35"}
  flags: *next
  expect:
    - [error, release-kube-version, Release ops/before]
    - [warning, release-kube-version, Release ops/within]

nodes that are down, full and cordoned:
  cluster:
    Node down: {status: {conditions: [{type: Ready, status: Unknown}]}}
    Node full:
      status: {conditions: [{type: Ready, status: "True"}, {type: DiskPressure, status: "True"}]}
    Node cordoned: {spec: {unschedulable: true}}
  flags: *next
  expect:
    - [error, node-not-ready, Node down]
    - [warning, node-takes-no-pods, Node full]
    - [info, node-takes-no-pods, Node cordoned]

a node with Amazon Linux 2 and containerd 1.6:
  server: v1.32.0
  cluster:
    Node worker:
      status:
        nodeInfo:
          kubeletVersion: v1.32.3-eks-473151a
          osImage: Amazon Linux 2
          containerRuntimeVersion: containerd://1.6.19
  flags: *next
  expect:
    - [info, target-skips-versions, Cluster version]
    - [error, node-os-unsupported, Node worker]
    - [warning, node-runtime-unsupported, Node worker]
    - [warning, node-cgroup-v1, Node worker]

kube-proxy in IPVS mode:
  cluster:
    DaemonSet kube-system/kube-proxy:
      spec: {template: {spec: {containers: [{image: "kube-proxy:v1.34.0", args: [--proxy-mode=ipvs]}]}}}
  flags: *next
  expect:
    - [warning, kube-proxy-mode-ends, DaemonSet kube-system/kube-proxy]

the last upgrade left a scheduler behind:
  cluster:
    Pod kube-system/kube-scheduler-a: {spec: {containers: [{image: "kube-scheduler:v1.33.4"}]}}
    Pod kube-system/kube-scheduler-b: {spec: {containers: [{image: "kube-scheduler:v1.34.0"}]}}
  flags: *next
  expect:
    - [error, control-plane-too-old, Pod kube-system/kube-scheduler-a]

a controller may read Ingresses only in extensions:
  server: v1.21.0
  cluster:
    Ingress shop/web: {apiVersion: extensions/v1beta1}
    Deployment ops/router:
    Role ops/router:
      apiVersion: rbac.authorization.k8s.io/v1
      rules: [{apiGroups: [extensions], resources: [ingresses], verbs: [list, watch]}]
    RoleBinding ops/router:
      apiVersion: rbac.authorization.k8s.io/v1
      roleRef: {kind: Role, name: router}
      subjects: [{kind: ServiceAccount, name: default}]
  flags: {target-version: "1.22"}
  expect:
    - [error, removed-api-in-role, Role ops/router]

volume types that go:
  server: v1.30.0
  cluster:
    PersistentVolume ceph: {apiVersion: v1, spec: {rbd: {image: a}}}
    PersistentVolume portworx: {apiVersion: v1, spec: {portworxVolume: {volumeID: a}}}
  flags: {target-version: "1.31"}
  expect:
    - [error, removed-volume-type, PersistentVolume ceph]
    - [error, volume-needs-csi-driver, PersistentVolume portworx]

pods that need Docker's socket or the master label:
  server: v1.23.0
  cluster:
    DaemonSet ops/logs: {spec: {template: {spec: {volumes: [{hostPath: {path: /var/run/docker.sock}}]}}}}
    Deployment ops/backup: {spec: {template: {spec: {nodeSelector: {node-role.kubernetes.io/master: ""}}}}}
  flags: {target-version: "1.24"}
  expect:
    - [warning, removed-node-feature, DaemonSet ops/logs]
    - [warning, removed-node-feature, Deployment ops/backup]

a pod that can leave and come back:
  cluster: &two-nodes
    Node a: {labels: {kubernetes.io/hostname: a}}
    Node b: {labels: {kubernetes.io/hostname: b}}
    Pod shop/db-0: &replica
      labels: {app: db}
      metadata: &of-db
        ownerReferences:
          - {apiVersion: apps/v1, kind: StatefulSet, name: db, uid: db, controller: true}
      spec: {nodeName: a}
      status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  flags: *next
  expect: []

an operator installed a budget that needs the only pod:
  cluster:
    <<: *two-nodes
    PodDisruptionBudget shop/db: &by-an-operator
      writer: acme-operator
      metadata: {ownerReferences: [{apiVersion: acme.io/v1, kind: Widget, name: db, uid: w}]}
      spec: {minAvailable: 1, selector: {matchLabels: {app: db}}}
      status: {observedGeneration: 1, expectedPods: 1, currentHealthy: 1, desiredHealthy: 1}
  flags: *next
  refused: &budget-says-no
    Pod shop/db-0: [429, "Cannot evict pod as it would violate the pod's disruption budget."]
  expect:
    - [error, budget-blocks-drain, PodDisruptionBudget shop/db]

an operator guards its primary, and has a replica to hand over to:
  cluster:
    <<: *two-nodes
    Pod shop/db-1: {<<: *replica, labels: {app: standby}, spec: {nodeName: b}}
    PodDisruptionBudget shop/db: *by-an-operator
  flags: *next
  refused: *budget-says-no
  expect:
    - [warning, budget-blocks-drain, PodDisruptionBudget shop/db]

a drain that deletes what a budget protects:
  cluster: {<<: *two-nodes, PodDisruptionBudget shop/db: *by-an-operator}
  flags: {drain: a --disable-eviction}
  expect:
    - [warning, budget-bypassed, PodDisruptionBudget shop/db]

the drain of a node that the budget has no pod on:
  cluster: {<<: *two-nodes, PodDisruptionBudget shop/db: *by-an-operator}
  flags: {drain: b}
  expect: []

pods that lose something, or hold their node:
  cluster:
    <<: *two-nodes
    Pod shop/bare:
      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
      spec: {nodeName: a, volumes: [{name: tmp, emptyDir: {}}]}
    Pod shop/db-0:
      <<: *replica
      spec: {nodeName: a, tolerations: [{operator: Exists}], terminationGracePeriodSeconds: 86400}
    Pod shop/stuck: {<<: *replica, deleted: 3600, finalizers: [acme.io/hold]}
  flags: *next
  expect:
    - [warning, pod-not-replaced, Pod shop/bare]
    - [info, pod-has-local-data, Pod shop/bare]
    - [info, marked-not-to-disrupt, Pod shop/bare]
    - [warning, pod-returns-to-node, StatefulSet shop/db]
    - [warning, pod-holds-drain, StatefulSet shop/db]
    - [error, pod-holds-drain, Pod shop/stuck]

the drain of a node that does not answer:
  cluster: &dead-node
    <<: *two-nodes
    Node a: {status: {conditions: [{type: Ready, status: Unknown}]}}
  flags: {drain: a}
  expect:
    - [error, pod-holds-drain, Node a]

the same drain does not wait:
  cluster: *dead-node
  flags: {drain: a --skip-wait-for-delete-timeout=60}
  expect: []

a pod that is refused, lacks its account, and has no other node:
  cluster:
    <<: *two-nodes
    ServiceAccount shop/default: {apiVersion: v1}
    Pod shop/db-0:
      <<: *replica
      spec: {nodeName: a, serviceAccountName: db, nodeSelector: {kubernetes.io/hostname: a}}
  flags: *next
  refused:
    StatefulSet shop/db: [403, 'pods "db-0" is forbidden: violates PodSecurity "baseline:latest"']
  expect:
    - [error, pod-not-admitted, StatefulSet shop/db]
    - [error, pod-input-gone, StatefulSet shop/db]
    - [warning, pod-has-no-other-node, StatefulSet shop/db]

the target's Pod Security forbids a host in a probe:
  server: v1.33.0
  cluster: &probing
    <<: *two-nodes
    Namespace shop: {labels: {pod-security.kubernetes.io/enforce: baseline}}
    Pod shop/db-0:
      <<: *replica
      spec: {nodeName: a, containers: [{livenessProbe: {httpGet: {host: 127.0.0.1}}}]}
  flags: {target-version: "1.34"}
  expect:
    - [error, pod-not-admitted, StatefulSet shop/db]

the namespace keeps the older Pod Security:
  server: v1.33.0
  cluster:
    <<: *probing
    Namespace shop:
      labels:
        pod-security.kubernetes.io/enforce: baseline
        pod-security.kubernetes.io/enforce-version: v1.33
  flags: {target-version: "1.34"}
  expect: []

a webhook for pods has one replica:
  cluster:
    <<: *two-nodes
    Backend shop/db:
    ValidatingWebhookConfiguration acme:
      webhook: {service: shop/db, groups: [""], resources: [pods], operations: [CREATE]}
  flags: *next
  expect:
    - [warning, webhook-down-in-drain, ValidatingWebhookConfiguration acme]

two replicas on one node share a disk:
  cluster:
    <<: *two-nodes
    Pod shop/db-0: &sharing
      <<: *replica
      spec: {nodeName: a, volumes: [{name: x, persistentVolumeClaim: {claimName: data}}]}
    Pod shop/db-1: *sharing
    PersistentVolumeClaim shop/data:
    PersistentVolume disk:
      apiVersion: v1
      spec: {accessModes: [ReadWriteOnce], csi: {}, claimRef: {namespace: shop, name: data}}
  flags: *next
  expect:
    - [warning, pod-waits-for-another, PersistentVolumeClaim shop/data]
    - [info, replicas-on-one-node, StatefulSet shop/db]

a budget keeps a Job from being interrupted:
  cluster:
    <<: *two-nodes
    Pod shop/db-0:
      <<: *replica
      metadata:
        ownerReferences: [{apiVersion: batch/v1, kind: Job, name: db, uid: db, controller: true}]
    PodDisruptionBudget shop/db:
      spec: {maxUnavailable: 0, selector: {matchLabels: {app: db}}}
  flags: *next
  refused: *budget-says-no
  expect:
    - [warning, budget-blocks-drain, PodDisruptionBudget shop/db]

a scheduler that makes a tainted node for each pod:
  cluster:
    Node a: {spec: {taints: [{key: serverless, effect: NoSchedule}]}}
    Pod shop/db-0: {<<: *replica, spec: {nodeName: a, schedulerName: serverless}}
  flags: {drain: a}
  expect: []

an operator runs one pod on each node, by name:
  cluster:
    <<: *two-nodes
    Pod shop/db-0:
      <<: *replica
      metadata:
        ownerReferences: [{apiVersion: acme.io/v1, kind: Disk, name: a, uid: d, controller: true}]
      spec: {nodeName: a, nodeSelector: {kubernetes.io/hostname: a}}
  flags: {drain: a}
  expect:
    - [warning, pod-has-no-other-node, Disk shop/a]
