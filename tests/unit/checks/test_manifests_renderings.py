"""Which changes to a deployer need a rendering, and which files count as one, with no cluster."""

from pathlib import Path

import pytest

from tests.lab import objects
from tests.lab.charts import as_yaml
from tests.lab.deployers import application, helm_release, kustomization
from tests.unit.checks.test_manifests_deployers import COMPARING, DATA, SETTINGS, printed

NAMESPACE = objects.namespace("ops")
RENDERED = "--rendered", "helmrelease/acme=now.yaml"


@pytest.fixture
def check(offline):
    def run(old, new, *flags, now="", was=""):
        files = {"old": as_yaml(*old), "new": as_yaml(*new), "now": now, "was": was}
        for name, text in files.items():
            Path(f"{name}.yaml").write_text(text)
        return offline(*COMPARING, *flags, *(["--replaces", "was.yaml"] if was else []))

    return run


def syncing(*options, **automated):
    return application(syncPolicy={"syncOptions": options, "automated": automated})


def with_source(**more):
    return application(source=application()["spec"]["source"] | more)


def paused(value):
    return objects.manifest("kappctrl.k14s.io/v1alpha1", "App", "ops/a", spec={"paused": value})


SWITCHES = {
    "automated": (application(), syncing()),
    "enabled": (syncing(enabled=False), syncing()),
    "automated.prune": (syncing(), syncing(prune=True)),
    "Force": (syncing("Replace=true"), syncing("Force=true", "Replace=true")),
    "Replace": (syncing(), syncing("Replace=true")),
    "Prune": (syncing("Prune=false"), syncing()),
    "suspend goes": (helm_release(suspend=True), helm_release()),
    "suspend is false": (kustomization(suspend=True), kustomization(suspend=False)),
    "prune": (kustomization(prune=False), kustomization(prune=True)),
    "force": (kustomization(), kustomization(force=True)),
    "paused": (paused(True), paused(False)),
}


@pytest.mark.parametrize(("off", "on"), SWITCHES.values(), ids=SWITCHES)
def test_a_switch_counts_only_when_it_is_turned_on(check, off, on):
    assert (check([off], [on]).code, check([on], [off]).code) == (3, 0)


def test_another_spelling_is_no_change(check):
    def from_namespace(name):
        release = helm_release(upgrade={"crds": "Create"}, storageNamespace="ops", suspend=False)
        release["spec"]["chart"]["spec"]["sourceRef"]["namespace"] = name
        return release

    old = helm_release(), kustomization(), with_source(path="a")
    others = kustomization(path="a/"), with_source(path="./a/")
    assert check(old, [from_namespace("ops"), *others]).code == 0
    assert check(old, [from_namespace("shop"), *others]).code == 3


def test_values_that_crossplane_reads(check):
    spec = {"forProvider": {"valuesFrom": [{"secretKeyRef": {"name": "v", "namespace": "ops"}}]}}
    release = objects.manifest("helm.crossplane.io/v1beta1", "Release", "acme", spec=spec)
    old, new = (
        objects.manifest("v1", "Secret", "ops/v", stringData={"values.yaml": each}) for each in "ab"
    )
    assert check([release, old], [release, new]).code == 3


@pytest.mark.parametrize(
    ("new", "said"),
    [
        (helm_release(postRenderers=[{"kustomize": {}}]), "--post-renderer PATCHER"),
        (helm_release(targetNamespace="shop"), "helm template shop-acme CHART"),
        (with_source(helm={"releaseName": "other"}), "helm template other CHART"),
        (application(source={"kustomize": {"namePrefix": "a"}}), "kustomize PATH | PATCHER"),
    ],
)
def test_the_command_that_renders(check, new, said):
    assert said in " ".join(check([SETTINGS], [SETTINGS, new]).out.split())


@pytest.mark.parametrize("render", [as_yaml, lambda *those: printed("acme", "acme", *those)])
def test_an_object_in_common_does_not_make_the_old_rendering(check, render):
    bump = [NAMESPACE, helm_release()], [NAMESPACE, helm_release("2.0.0")]
    now = render(NAMESPACE, SETTINGS)
    alone = check(*bump, *RENDERED, now=now)
    assert (alone.code, "Render the old version too" in alone.text) == (3, True)
    assert check(*bump, *RENDERED, now=now, was=now).code == 0
    assert check(*bump, *RENDERED, now=now, was=render(NAMESPACE, SETTINGS, DATA)).code == 1


def test_a_short_name_that_several_have(check):
    both = [helm_release(), helm_release() | {"metadata": {"name": "acme", "namespace": "shop"}}]
    found = check(both, both, *RENDERED, now=as_yaml(SETTINGS))
    assert (found.code, "helmrelease/ops/acme or helmrelease/shop/acme" in found.text) == (2, True)


def test_the_object_itself_is_no_rendering(check):
    same = [helm_release()], [helm_release()]
    assert check(*same, "--rendered", "helmrelease/acme=new.yaml").code == 2
    assert check(*same, *RENDERED, now=as_yaml(helm_release(), SETTINGS)).code == 2
    own = [kustomization()], [kustomization()], "--rendered", "kustomization/acme=now.yaml"
    assert check(*own, now=as_yaml(kustomization(), NAMESPACE)).code == 2
    assert check(*own, now=as_yaml(kustomization(), SETTINGS)).code == 0, "as flux-system does"


def test_a_stale_rendering_of_one_of_several_sources(check):
    def app(version):
        sources = [
            application(version)["spec"]["source"],
            {"chart": "b", "targetRevision": "3.0.0"},
        ]
        return application(source=None, sources=sources)

    def of(version):
        labels = {"labels": {"helm.sh/chart": f"acme-{version}"}}
        return printed("acme", None, objects.config_map("settings", metadata=labels))

    bump = [app("1.0.0")], [app("2.0.0")], "--rendered", "application/acme=now.yaml"
    assert "another version" in check(*bump, now=of("1.0.0"), was=of("1.0.0")).text
    assert check(*bump, now=of("2.0.0"), was=of("1.0.0")).code == 0
