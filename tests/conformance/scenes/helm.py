"""Helm, run by hand."""

from tests.conformance.scene import (
    KEEP,
    REMOVED,
    Choices,
    Scene,
    claim,
    config,
    crd,
    deployment,
    hook,
    in_crds_folder,
    marked,
    owned,
    patch,
    widget,
)
from tests.conformance.scenes import common
from tests.conformance.scenes.common import MISSPELT, NARROWER

EACH_TIME = "pre-install,pre-upgrade"

# Flux runs Helm too.
OF_CHARTS = [
    Scene("a kept claim is dropped", [claim(KEEP)], []),
    Scene("keep is only a label", [marked(claim(), labels=KEEP)], []),
    Scene("keep is only on the live object", [claim()], [], others=[patch(claim(), KEEP)]),
    Scene(
        "keep is only on the live object at a removal",
        [claim(), claim(KEEP, "kept")],
        REMOVED,
        others=[patch(claim(), KEEP)],
    ),
    Scene("a claim is a hook", [claim(hook(EACH_TIME))], [claim(hook(EACH_TIME))]),
    Scene("a hook is in capitals", *[[claim(hook("Pre-Install,Pre-Upgrade"))]] * 2),
    Scene(
        "a hook owns a claim", *[[config(hook(EACH_TIME))]] * 2, others=[owned(claim(), config())]
    ),
    Scene("a claim becomes a hook", [claim()], [claim(hook("pre-install"))]),
    Scene("a CRD is a hook", *[[crd(hook(EACH_TIME))]] * 2, others=[widget()]),
    Scene("a hook is left over", *[[config(hook(EACH_TIME, "hook-failed"), "hook")]] * 2),
    Scene(
        "a hook takes a claim's name and is deleted",
        [],
        [claim(hook("post-upgrade", "hook-succeeded"))],
        others=[claim()],
    ),
    Scene("a claim is a hook of the removal", [claim(hook("pre-install,pre-delete"))], REMOVED),
    Scene(
        "a CRD in crds/ loses a field",
        [in_crds_folder(crd())],
        [in_crds_folder(NARROWER)],
        others=[widget()],
    ),
    Scene("a CRD moves to crds/", [crd()], [in_crds_folder(crd())], others=[widget()]),
    Scene("a new CRD in crds/ is used", [], [in_crds_folder(crd()), widget()]),
    Scene("an install meets a CRD", None, [in_crds_folder(NARROWER)], others=[crd(), widget()]),
    Scene("an install has a misspelt field", None, [MISSPELT]),
    Scene("an upgrade meets an object", [], [config()], others=[config()]),
    Scene(
        "someone has scaled it",
        [deployment()],
        [deployment(replicas=2)],
        others=[patch(deployment(), spec={"replicas": 3})],
    ),
    Scene(
        "an object moves to another version",
        [in_crds_folder(crd(versions=("v1", "v2"))), widget()],
        [in_crds_folder(crd(versions=("v1", "v2"))), widget(version="v2")],
    ),
]
_REINSTALL = Scene(
    "a second install meets its own CRD",
    [in_crds_folder(crd())],
    [in_crds_folder(NARROWER)],
    {"uninstalled": True},
    others=[widget()],
)
_OF_HELM_4 = [
    Scene("it was installed by Helm 3", [deployment()], [MISSPELT], {"installed_by": 3}),
    Scene(
        "it applies client-side", [deployment()], [MISSPELT], {"install": ["--server-side=false"]}
    ),
]


def scenes(version):
    return [*common.SCENES, *OF_CHARTS, _REINSTALL, *(_OF_HELM_4 if version >= (4,) else ())]


def choices(version):
    hooks = [hook(EACH_TIME), hook("pre-install"), hook("post-install,post-upgrade")]
    hooks += [hook("pre-install,pre-delete"), hook(EACH_TIME, "hook-failed")]
    return Choices(
        marks=[KEEP, KEEP, KEEP, *hooks],
        new_marks=[hook("test"), hook("pre-upgrade", "before-hook-creation,hook-succeeded")],
        live_marks=[KEEP],
        settings=[{"install": ["--server-side=false"]}, {}, {}] if version >= (4,) else (),
    )
