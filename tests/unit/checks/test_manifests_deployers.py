"""Objects that deploy something else, and streams of several releases, with no cluster."""

import re
from pathlib import Path

import pytest

from tests.lab import objects
from tests.lab.charts import as_yaml
from tests.lab.deployers import application, helm_release, kustomization, source

COMPARING = ("check", "--offline", "-f", "new.yaml", "--replaces", "old.yaml")
SETTINGS, DATA = objects.config_map("settings"), objects.claim("data")
FROM_OCI = helm_release(chart=None, chartRef={"kind": "OCIRepository", "name": "acme"})
READING = helm_release(valuesFrom=[{"kind": "Secret", "name": "values"}])
SUBSTITUTING = kustomization(postBuild={"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]})
RELEASE = "helmrelease/ops/acme"


def values(**data):
    return objects.manifest("v1", "Secret", "ops/values", stringData=data)


def variables(size):
    return objects.manifest("v1", "ConfigMap", "ops/vars", data={"size": size})


def k3s(kind, **spec):
    return objects.manifest("helm.cattle.io/v1", kind, "ops/acme", spec=spec)


def application_set(*generators):
    spec = {"generators": generators, "template": {"spec": application()["spec"]}}
    return objects.manifest("argoproj.io/v1alpha1", "ApplicationSet", "ops/acme", spec=spec)


def printed(chart, release, *manifests):
    """As `helm template` prints them."""
    labels = {"labels": {"app.kubernetes.io/instance": release}} if release else {}
    return "".join(
        f"---\n# Source: {chart}/templates/{each['kind']}.yaml\n"
        + as_yaml(each | {"metadata": each["metadata"] | labels})
        for each in manifests
    )


@pytest.fixture
def compare(offline):
    def run(old, new, *flags):
        for file, content in {"old.yaml": old, "new.yaml": new}.items():
            Path(file).write_text(content if isinstance(content, str) else as_yaml(*content))
        return offline.json(*COMPARING, *flags)

    return run


CHANGES = {
    "added": ([SETTINGS], [SETTINGS, helm_release()], RELEASE),
    "deleted": ([SETTINGS, helm_release()], [SETTINGS], RELEASE),
    "version": ([helm_release()], [helm_release("2.0.0")], RELEASE),
    "a value is false": ([helm_release()], [helm_release(values={"crds": False})], RELEASE),
    "values go": ([helm_release(values={"pin": "hunter22"})], [helm_release()], RELEASE),
    "source": (
        [FROM_OCI, source("OCIRepository", ref={"tag": "1"})],
        [FROM_OCI, source("OCIRepository", ref={"tag": "2"})],
        RELEASE,
    ),
    "a source alone": ([SETTINGS], [SETTINGS, source("GitRepository")], "gitrepository/ops/acme"),
    "valuesFrom": (
        [READING, values(**{"values.yaml": "a"})],
        [READING, values(**{"values.yaml": "hunter22"})],
        RELEASE,
    ),
    "valuesFrom goes": ([READING, values(a="b")], [READING], RELEASE),
    "substituteFrom": (
        [SUBSTITUTING, variables("1")],
        [SUBSTITUTING, variables("2")],
        "kustomization/ops/acme",
    ),
    "path": ([kustomization()], [kustomization(path="./b")], "kustomization/ops/acme"),
    "revision": ([application()], [application("2.0.0")], "application/ops/acme"),
    "generator": (
        [application_set({"list": {}})],
        [application_set({"clusters": {}})],
        "applicationset/ops/acme",
    ),
    "k3s": (
        [k3s("HelmChart", chart="a")],
        [k3s("HelmChart", chart="a"), k3s("HelmChartConfig", valuesContent="a: b")],
        "helmchart/ops/acme",
    ),
}


@pytest.mark.parametrize(("old", "new", "unread"), CHANGES.values(), ids=CHANGES)
def test_a_change_to_what_is_deployed_is_incomplete(compare, old, new, unread):
    found = compare(old, new)
    assert (found.code, [each["resource"] for each in found.report["unread"]]) == (3, [unread])
    assert "hunter22" not in found.out


def test_what_changes_nothing_that_is_deployed_passes(compare):
    relabelled = kustomization(interval="5m") | {"metadata": {"name": "acme", "labels": {"a": "b"}}}
    spelled_out = helm_release(interval="5m", values={}, valuesFrom=READING["spec"]["valuesFrom"])
    spelled_out["spec"]["chart"]["spec"] |= {"interval": "1m", "reconcileStrategy": "ChartVersion"}
    found = compare(
        [READING, values(unused="a"), kustomization(), application()],
        [spelled_out, values(unused="b"), relabelled, application(syncPolicy={"retry": {}})],
        *("-n", "ops"),
    )
    assert (found.code, found.findings(), found.report["untested"]) == (0, [], [])


def test_with_nothing_to_compare_with_it_is_untested(offline):
    found = offline.json("check", "--offline", "-f", "-", stdin=as_yaml(helm_release()))
    assert (found.code, [each["reason"] for each in found.report["untested"]]) == (
        0,
        ["unrendered"],
    )


def test_the_advice_leads_to_a_verdict(compare):
    bump = [helm_release()], [helm_release("2.0.0")]
    advice = compare(*bump).report["unread"][0]["message"]
    flag = re.search("`(--rendered .*?)`", advice)[1].split()
    rendered = Path(flag[1].partition("=")[2])
    rendered.write_text(printed("acme", "acme", SETTINGS, DATA))
    assert "Render the old version too" in compare(*bump, *flag).report["unread"][0]["message"]

    Path("was.yaml").write_text(rendered.read_text())
    flag += ["--replaces", "was.yaml"]
    assert compare(*bump, *flag).code == 0
    rendered.write_text(printed("acme", "acme", SETTINGS))
    assert compare(*bump, *flag).finding(severity="error")["object"]["name"] == "data"


@pytest.mark.parametrize("names", [("a", "b"), (None, None)])
def test_one_chart_twice_in_a_stream(compare, names):
    def stream(*second):
        first = objects.config_map("a"), objects.claim("a")
        return printed("db", names[0], *first) + printed("db", names[1], *second)

    old = stream(objects.config_map("b"), objects.claim("b"))
    assert compare(old, old).findings() == []
    found = compare(old, stream(objects.config_map("b")))
    assert found.finding(severity="error")["object"]["name"] == "b"


def test_a_claim_that_moves_to_another_release_is_lost(compare):
    web, db = objects.config_map("web"), objects.config_map("db")
    old = printed("web", "web", web, DATA) + printed("db", "db", db)
    found = compare(old, printed("web", "web", web) + printed("db", "db", db, DATA))
    assert "moves to the release db" in found.finding(severity="error")["evidence"][0]


def test_each_path_that_is_replaced_counts(compare):
    Path("data.yaml").write_text(as_yaml(DATA))
    also = "--replaces", "data.yaml", "--replaces", "old.yaml"
    assert compare([SETTINGS], [SETTINGS, DATA], *also).findings() == []
    found = compare([SETTINGS], [SETTINGS], *also)
    assert (found.code, found.finding(severity="error")["object"]["name"]) == (1, "data")


def test_only_flux_keeps_what_a_label_asks_for(compare):
    labels = {"helm.sh/resource-policy": "keep", "kustomize.toolkit.fluxcd.io/prune": "disabled"}
    old = [SETTINGS, objects.claim("data", metadata={"labels": labels})]
    assert [compare(old, [SETTINGS], "--applier", e).code for e in ("helm", "flux")] == [1, 0]


@pytest.mark.parametrize(
    "spec", [None, "a", [1], {"valuesFrom": [1, {"name": 2}], "chart": [[]], "values": 3}]
)
def test_a_malformed_deployer_gives_no_traceback(compare, spec):
    assert compare([helm_release()], [helm_release() | {"spec": spec}]).code == 3


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--rendered new.yaml", "is not KIND/NAME=FILE"),
        ("--rendered helmrelease/acne=old.yaml", "deploys nothing in the manifests"),
        ("--rendered helmrelease/acme=absent.yaml", "cannot read"),
        ("--replaces none", "cannot be used with another"),
    ],
)
def test_bad_usage(offline, compare, flags, said):
    compare([helm_release()], [helm_release()])
    refused = offline(*COMPARING, *flags.split())
    assert (refused.code, said in refused.text) == (2, True)
