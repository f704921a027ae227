"""One module a check: a pure function from a snapshot to findings, named `CHECK`."""

from kdoctor.checks import (
    apiservices,
    controllers,
    crds,
    dependents,
    finalizers,
    helm,
    leftovers,
    manifests,
    namespaces,
    orphans,
    pods,
    requirements,
    traces,
    uninstall,
    upgrade,
    webhooks,
)

BUILT_IN = (
    apiservices.CHECK,
    namespaces.CHECK,
    crds.CHECK,
    finalizers.CHECK,
    webhooks.CHECK,
    orphans.CHECK,
    pods.CHECK,
    dependents.CHECK,
    controllers.CHECK,
    helm.CHECK,
    leftovers.CHECK,
    traces.CHECK,
    requirements.CHECK,
    manifests.CHECK,
    upgrade.CHECK,
    uninstall.CHECK,
)
