# For each way to call `check` on snapshot.json, its findings by id.
'':
  finalizers:PersistentVolumeClaim:shop:data:kubernetes.io/pvc-protection: {code: finalizer-kubernetes}
  finalizers:Bolt.bolts.io:forced:orphan:bolts.io/cleanup: {code: finalizer-controller-gone}
  finalizers:Bolt.bolts.io:shop:stuck:bolts.io/cleanup: {code: finalizer-controller-gone}
  finalizers:Bolt.bolts.io:staging:held:bolts.io/cleanup: {code: finalizer-controller-gone}
  finalizers:Nut.nuts.io:shop:stuck:nuts.io/cleanup: {code: finalizer-controller-down}
  finalizers:Pin.pins.io:shop:stuck:pins.io/cleanup: {code: finalizer-controller-gone}
  webhooks:ValidatingWebhookConfiguration.admissionregistration.k8s.io::acme:conditional.acme.io: {code: webhook-service-gone}
  webhooks:ValidatingWebhookConfiguration.admissionregistration.k8s.io::acme:created.acme.io: {code: webhook-unreachable}
  webhooks:ValidatingWebhookConfiguration.admissionregistration.k8s.io::acme:patched.acme.io: {code: webhook-unreachable}
  webhooks:CustomResourceDefinition.apiextensions.k8s.io::springs.springs.io:conversion: {code: conversion-webhook-dead}
  pods:Pod:shop:lost:kubelet: {code: pod-node-gone}
  pods:Pod:shop:silent:kubelet: {code: pod-node-unreachable}
  helm:CustomResourceDefinition.apiextensions.k8s.io::losts.acme.io:ops/acme: {code: release-crd-missing}
  helm:Release.helm.sh:shop:web:release-pending: {code: release-pending}
  finalizers:Bolt.bolts.io:shop:live:bolts.io/cleanup: {code: finalizer-abandoned}
  finalizers:Cog.cogs.io:shop:slow:cogs.io/cleanup: {code: finalizer-controller-running}
  webhooks:MutatingWebhookConfiguration.admissionregistration.k8s.io::lax:bundle.acme.io: {code: webhook-bad-certificate}
  webhooks:MutatingWebhookConfiguration.admissionregistration.k8s.io::lax:down.acme.io: {code: webhook-backend-down}
  webhooks:MutatingWebhookConfiguration.admissionregistration.k8s.io::lax:port.acme.io: {code: webhook-wrong-port}
  orphans:Bolt.bolts.io:forced:orphan:orphaned-object: {code: orphaned-object}
  upgrade:CustomResourceDefinition.apiextensions.k8s.io::gears.healthy.dev:stale-stored-versions: {code: stale-stored-versions}
  namespaces:Namespace::staging:namespace-terminating:
    code: namespace-terminating
    causedBy: ['finalizers:Bolt.bolts.io:staging:held:bolts.io/cleanup']
  crds:CustomResourceDefinition.apiextensions.k8s.io::pins.pins.io:crd-terminating:
    code: crd-terminating
    causedBy: ['finalizers:Pin.pins.io:shop:stuck:pins.io/cleanup']
  finalizers:PersistentVolume::disk:kubernetes.io/pv-protection:
    code: finalizer-kubernetes
    causedBy: ['finalizers:PersistentVolumeClaim:shop:data:kubernetes.io/pvc-protection']
  finalizers:Clip.clips.io:shop:guarded:clips.io/cleanup:
    code: finalizer-controller-gone
    causedBy: ['webhooks:ValidatingWebhookConfiguration.admissionregistration.k8s.io::acme:conditional.acme.io']
upgrade --target-version 1.35:
  upgrade:Node::silent:kubelet-too-old: {code: kubelet-too-old}
  upgrade:PodDisruptionBudget.policy:shop:db:budget-blocks-drain: {code: budget-blocks-drain}
uninstall --uninstall acme:
  uninstall:Widget.acme.io:shop:healthy:acme.io/cleanup: {code: uninstall-strands-object}
  uninstall:PersistentVolumeClaim:ops:cache:uninstall-destroys-data: {code: uninstall-destroys-data}
  uninstall:Release.helm.sh:ops:acme:uninstall-order: {code: uninstall-order}
manifests -f manifests.yaml:
  manifests:ConfigMap:nowhere:settings:manifest-namespace-missing: {code: manifest-namespace-missing}
  manifests:ConfigMap:ops:kept:manifest-owned-elsewhere: {code: manifest-owned-elsewhere}
  manifests:ConfigMap:default:settings:manifest-untested: {code: manifest-untested}
requirements --require-crd pins.pins.io --require-api acme.io/v9:
  requirements:APIService.apiregistration.k8s.io::v9.acme.io:acme.io/v9: {code: required-api-not-served}
  requirements:CustomResourceDefinition.apiextensions.k8s.io::pins.pins.io:required-crd-terminating:
    code: required-crd-terminating
    causedBy: ['crds:CustomResourceDefinition.apiextensions.k8s.io::pins.pins.io:crd-terminating']
