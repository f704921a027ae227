ready for the next version:
  cluster:
    Node worker:
    CRD widgets.acme.io: {versions: [v1, v2]}
    Deployment shop/web: {spec: {replicas: 3}, status: {readyReplicas: 3}}
    PodDisruptionBudget shop/web:
      spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
      status: {expectedPods: 3, currentHealthy: 3, disruptionsAllowed: 1}
  flags: &next {target-version: "1.35"}
  expect: {}

objects may still be stored in an old version:
  cluster:
    CRD widgets.acme.io: {versions: [v1, v2], status: {storedVersions: [v1, v2]}}
  expect: {stale-stored-versions: info}

a release holds an API that the target removes:
  server: v1.24.0
  cluster:
    Release ops/acme:
      objects: &old-cron-job
        CronJob ops/nightly: {apiVersion: batch/v1beta1}
  flags: {target-version: "1.25"}
  expect: {removed-api-in-release: error}

a manifest uses an API that the target removes:
  server: v1.24.0
  manifests: *old-cron-job
  flags: {target-version: "1.25"}
  expect: {removed-api-in-manifest: error}

a client writes through an API that the target removes:
  server: v1.24.0
  cluster:
    CronJob ops/nightly: {apiVersion: batch/v1beta1, writer: deployer}
  flags: {target-version: "1.25"}
  expect: {removed-api-in-use: error}

two versions at once:
  server: v1.33.0
  flags: *next
  expect: {target-skips-versions: info}

a version that kdoctor does not know:
  server: v1.98.0
  flags: {target-version: "1.99"}
  expect: {target-beyond-table: warning}

a kubelet three versions behind the target:
  cluster:
    Node worker: {status: {nodeInfo: {kubeletVersion: v1.32.0}}}
  flags: *next
  expect: {}

a kubelet four versions behind the target:
  cluster:
    Node worker: {status: {nodeInfo: {kubeletVersion: v1.31.0}}}
  flags: *next
  expect: {kubelet-too-old: error}

a budget that needs its only pod:
  cluster:
    Deployment shop/web:
    PodDisruptionBudget shop/web:
      spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
      status: {expectedPods: 1, currentHealthy: 1, disruptionsAllowed: 0}
  flags: *next
  expect: {budget-blocks-drain: error}

managedFields name a version that the CRD has dropped:
  cluster:
    CRD widgets.acme.io: {versions: [v2]}
    Widget shop/a: {writer: kubectl}
  expect: {stale-managed-fields: warning}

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
  expect: {budget-unhealthy-workload: error}

a webhook refuses the eviction:
  cluster:
    Pod shop/web-0: *running
    PodDisruptionBudget shop/web: *tight
  flags: *next
  refused:
    Pod shop/web-0: [429, 'admission webhook "drain.acme.io" denied the request: it will be moved']
  expect: {eviction-refused: warning}

a webhook must admit its own pods:
  cluster:
    Backend ops/hook:
    Deployment ops/hook:
    ValidatingWebhookConfiguration acme:
      webhook: {service: ops/hook, groups: [""], resources: [pods], operations: [CREATE]}
  flags: *next
  expect: {webhook-locks-itself-out: warning}

kube-proxy is four versions behind the target:
  cluster:
    DaemonSet kube-system/kube-proxy:
      spec: {template: {spec: {containers: [{image: "registry.k8s.io/kube-proxy:v1.31.0"}]}}}
  flags: *next
  expect: {kube-proxy-too-old: error}

objects of an alpha API that the target removes:
  cluster:
    VolumeAttributesClass fast: {apiVersion: storage.k8s.io/v1alpha1}
  flags: *next
  expect: {removed-api-has-objects: error}

a client reads an API that the target removes:
  server: v1.24.0
  cluster:
    PodDisruptionBudget shop/web: {spec: {maxUnavailable: 1}}
  called: [{group: policy, version: v1beta1, resource: poddisruptionbudgets, removed_release: "1.25"}]
  flags: {target-version: "1.25"}
  expect: {removed-api-called: warning}

a client writes a deprecated version of a CRD:
  cluster:
    CRD widgets.acme.io: {spec: {versions: [{name: v1, served: true, storage: true, deprecated: true}]}}
    Widget shop/a: {writer: kubectl-create}
  flags: *next
  expect: {deprecated-crd-version-in-use: warning}

the target's own server objects:
  flags: *next
  rehearsed:
    CRD widgets.acme.io: {origin: live CRD, says: {refusal: it is invalid}}
    Service shop/web: {origin: release, says: {warnings: [spec.x is deprecated]}}
  expect: {rehearsal-refused: warning, rehearsal-warning: warning}
