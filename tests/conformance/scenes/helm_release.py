"""A Flux HelmRelease."""

from tests.conformance.scene import (
    HOME,
    INNER,
    KEEP,
    REMOVED,
    Scene,
    claim,
    config,
    crd,
    deployment,
    gone,
    hook,
    in_crds_folder,
    marked,
    namespace,
    unplaced,
    widget,
)
from tests.conformance.scenes import common, helm
from tests.conformance.scenes.common import INVALID, MISSPELT, NARROWER, OWNED_CLAIM
from tests.conformance.scenes.kustomization import ACCOUNT, AS_THE_ACCOUNT, spec, suspension
from tests.lab import objects

_SELF = objects.manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", f"{HOME}/{HOME}")
RENAMED = spec(chart={"spec": {"chart": f"{HOME}-next"}})
_SAME = [[claim(), claim(KEEP, "kept"), config()]] * 2
_NARROWING = [in_crds_folder(crd())], [in_crds_folder(NARROWER)]
_OF_ANOTHER = {"meta.helm.sh/release-name": "other", "meta.helm.sh/release-namespace": HOME}
_ANOTHERS = marked(config(_OF_ANOTHER), labels={"app.kubernetes.io/managed-by": "Helm"})

_SCENES = [
    Scene("the chart is renamed", [claim(), config()], [claim(), config()], {}, RENAMED),
    Scene(
        "it is renamed while suspended",
        *_SAME,
        {},
        spec(releaseName="next"),
        others=[suspension(_SELF)],
    ),
    Scene("the release is renamed", *_SAME, {}, spec(releaseName="next")),
    Scene("the storage moves", *_SAME, {}, spec(storageNamespace=INNER), others=[namespace()]),
    Scene(
        "the target moves",
        *[[unplaced(claim()), claim(name="placed")]] * 2,
        spec(releaseName=HOME),
        spec(targetNamespace=INNER),
        others=[namespace()],
        assumed="by a fault, it looks in the new namespace for old objects that name none",
    ),
    Scene(
        "a renamed release has an owner",
        *[[deployment()]] * 2,
        new_settings=spec(releaseName="next"),
        others=[OWNED_CLAIM],
    ),
    Scene("CRDs are skipped", *_NARROWING, spec(upgrade={"crds": "Skip"}), others=[widget()]),
    Scene(
        "CRDs are replaced", *_NARROWING, spec(upgrade={"crds": "CreateReplace"}), others=[widget()]
    ),
    Scene(
        "a new CRD is skipped",
        [],
        [in_crds_folder(crd()), widget()],
        spec(upgrade={"crds": "Skip"}),
    ),
    Scene(
        "an install skips CRDs",
        None,
        [in_crds_folder(NARROWER)],
        spec(install={"crds": "Skip"}),
        others=[crd(), widget()],
    ),
    Scene(
        "a namespace is created",
        None,
        [unplaced(claim())],
        spec(targetNamespace=INNER, install={"createNamespace": True}),
    ),
    Scene(
        "a failed upgrade is uninstalled",
        [claim(), claim(KEEP, "kept"), deployment()],
        [claim(), claim(KEEP, "kept"), INVALID],
        spec(upgrade={"remediation": {"strategy": "uninstall", "remediateLastFailure": True}}),
    ),
    Scene(
        "a failed upgrade is rolled back",
        [claim(), deployment()],
        [claim(), INVALID],
        spec(upgrade={"remediation": {"remediateLastFailure": True}}),
    ),
    Scene(
        "a failed install is uninstalled with what it took over",
        None,
        [claim(), INVALID],
        spec(install={"remediation": {"remediateLastFailure": True}}),
        others=[claim()],
    ),
    Scene(
        "a rollback deletes what it took over",
        [deployment()],
        [claim(), INVALID],
        spec(upgrade={"remediation": {"remediateLastFailure": True}}),
        others=[claim()],
    ),
    Scene(
        "a claim is a test", *[[claim(hook("pre-install,test"))]] * 2, spec(test={"enable": True})
    ),
    Scene("the upgrade is forced", *[[claim()]] * 2, spec(upgrade={"force": True})),
    Scene("another release has the object", [], [config()], others=[_ANOTHERS]),
    Scene(
        "it may not take ownership",
        [],
        [config()],
        spec(upgrade={"disableTakeOwnership": True}),
        others=[config()],
    ),
    Scene(
        "dependents are orphaned",
        [deployment(), common.DELETING],
        REMOVED,
        spec(uninstall={"deletionPropagation": "orphan"}),
        others=[OWNED_CLAIM],
    ),
    Scene("it is suspended", [claim()], REMOVED, others=[suspension(_SELF)]),
    Scene("its account is gone", [claim()], REMOVED, AS_THE_ACCOUNT, others=[gone(ACCOUNT)]),
]
_SINCE_1_5 = [
    Scene(
        "the chart is renamed in place",
        *_SAME,
        spec(upgrade={"chartNameChangeStrategy": "InPlaceUpdate"}),
        RENAMED,
    ),
    Scene(
        "a forced upgrade is client-side",
        *[[claim()]] * 2,
        spec(upgrade={"force": True, "serverSideApply": "disabled"}),
    ),
    Scene(
        "CRDs are created client-side",
        *_NARROWING,
        spec(install={"serverSideApply": False}),
        others=[widget()],
    ),
    Scene(
        "it turns to server-side",
        [deployment()],
        [MISSPELT],
        spec(install={"serverSideApply": False}, upgrade={"serverSideApply": "enabled"}),
    ),
]


def scenes(version):
    return [*common.SCENES, *helm.OF_CHARTS, *_SCENES, *(_SINCE_1_5 if version >= (1, 5) else ())]


def choices(version):
    settings = [spec(upgrade={"crds": each}) for each in ("Skip", "Create", "CreateReplace")]
    settings += [spec(upgrade={"force": True}), spec(upgrade={"disableHooks": True})]
    settings += [spec(uninstall={"deletionPropagation": e}) for e in ("orphan", "foreground")]
    if version >= (1, 5):
        settings += [spec(install={"serverSideApply": False})]
        settings += [spec(upgrade={"serverSideApply": "disabled"})]
    remedies = (
        {"remediateLastFailure": True},
        {"remediateLastFailure": True, "strategy": "uninstall"},
    )
    settings += [spec(upgrade={"remediation": each}) for each in remedies]
    changes = [RENAMED, spec(releaseName="next")]
    return helm.choices(version)._replace(settings=settings, new_settings=changes)
