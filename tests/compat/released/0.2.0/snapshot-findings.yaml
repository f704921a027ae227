# For each way to call `check` on snapshot.json, its findings by id.
'':
  finalizers:Widget.acme.io:shop:failing:acme.io/cleanup: {code: finalizer-controller-running}
  'finalizers:ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io::sizes:refusal:': {code: update-refused}
  finalizers:Bolt.bolts.io:shop:stuck:bolts.io/cleanup: {code: finalizer-controller-gone}
  webhooks:ValidatingWebhookConfiguration.admissionregistration.k8s.io::stats:dead.stats.io: {code: webhook-service-gone}
  leftovers:CustomResourceDefinition.apiextensions.k8s.io::bolts.bolts.io:leftover-crd: {code: leftover-crd}
  leftovers:CustomResourceDefinition.apiextensions.k8s.io::gears.gears.io:leftover-crd: {code: leftover-crd}
  leftovers:ClusterRole.rbac.authorization.k8s.io::old-viewer:leftover-of-release: {code: leftover-of-release}
  upgrade:CustomResourceDefinition.apiextensions.k8s.io::gears.gears.io:stale-stored-versions: {code: stale-stored-versions}
  finalizers:PersistentVolumeClaim:default:data:kubernetes.io/pvc-protection:
    code: finalizer-kubernetes
    causedBy: ['finalizers:ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io::sizes:refusal:']
upgrade --target-version 1.35:
  upgrade:PodDisruptionBudget.policy:shop:db:budget-blocks-drain: {code: budget-blocks-drain}
uninstall --uninstall acme:
  uninstall:Widget.acme.io:shop:failing:acme.io/cleanup: {code: uninstall-strands-object}
  uninstall:Widget.acme.io:shop:healthy:acme.io/cleanup: {code: uninstall-strands-object}
  uninstall:Release.helm.sh:ops:acme:uninstall-order: {code: uninstall-order}
