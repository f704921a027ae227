"""`preflight --offline gitops` on Flux repositories, with the real Git, Kustomize and Helm."""

import shutil
import subprocess
from itertools import product
from pathlib import Path

import pytest

from kdoctor.gitops.flux.substitution import _PLAIN, _document
from tests.lab import objects
from tests.lab.charts import as_yaml
from tests.lab.gitops import (
    SOURCE,
    Repository,
    bootstrapped,
    chart_files,
    flux_object,
    kustomization,
    packed,
    rendered,
    table_of,
)
from tests.lab.registry import serving_charts

VALUES = """
apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ .Release.Name }}"}
data: {values: {{ toJson .Values | quote }}}
"""
SIZES = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
CLAIM = objects.manifest("v1", "PersistentVolumeClaim", "data", spec=SIZES)
VARIABLES = {"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]}


def settings(path, **data):
    return objects.manifest("v1", "ConfigMap", path, data=data)


def release(path, **spec):
    chart = {"spec": {"chart": "./charts/acme", "sourceRef": SOURCE}}
    return flux_object("HelmRelease", path, chart=chart, **spec)


def place_of(finding):
    line = (
        Path(finding["location"]["file"]).read_text().splitlines()[finding["location"]["line"] - 1]
    )
    return finding["location"]["file"], line.strip()


def test_a_version_bump_that_drops_a_claim_points_at_the_version(judge, tmp_path):
    versions = {
        "1.0.0": f"{VALUES}---\n{as_yaml(CLAIM)}",
        "1.1.0": f"{VALUES}---\n{as_yaml(CLAIM)}",
    }
    archives = {
        ("acme", v): packed(tmp_path, e, v) for v, e in (versions | {"2.0.0": VALUES}).items()
    }
    with serving_charts(archives) as registry:
        source = {"url": f"{registry}/acme", "insecure": True, "ref": {"tag": "1.0.0"}}
        chart = {"kind": "OCIRepository", "name": "acme"}
        files = {
            "sources/acme.yaml": as_yaml(flux_object("OCIRepository", "shop/acme", **source)),
            "shop/release.yaml": as_yaml(flux_object("HelmRelease", "shop/db", chartRef=chart)),
            "other/kustomization.yaml": "helmCharts: [{name: never-rendered}]",
        }
        names = ("sources", "shop", "other")
        repo = Repository("repo", bootstrapped(*(kustomization(e, e) for e in names)) | files)
        repo.edit("sources/acme.yaml", "1.0.0", "1.1.0")
        harmless = judge(output="text")
        repo.edit("sources/acme.yaml", "1.1.0", "2.0.0")
        result = judge("--report", "markdown=report.md", "--report", "github=annotations")
    assert harmless.code == 0
    assert "helmrelease/shop/db 1.0.0 1.1.0 0 0 0 ok" in harmless.text
    assert len(harmless.out.splitlines()) <= 12
    assert max(map(len, harmless.out.splitlines())) <= 80

    assert result.code == 1
    assert table_of(result) == {
        "kustomization/sources": (0, 1, 0, "ok"),
        "helmrelease/db": (0, 0, 1, "error"),
    }
    loss = result.finding(code="manifest-destroys-data")
    assert place_of(loss) == ("repo/sources/acme.yaml", "tag: 2.0.0")
    assert "::error file=repo/sources/acme.yaml,line=" in Path("annotations").read_text()
    assert r"| helmrelease/shop/db | 1\.0.0 | 2\.0.0 |" in Path("report.md").read_text()

    # The registry has gone. What was fetched is cached, and the rest is not passed.
    assert judge().code == 1
    repo.edit("sources/acme.yaml", "2.0.0", "3.0.0")
    unanswered = judge()
    assert (unanswered.code, table_of(unanswered)["helmrelease/db"][3]) == (3, "unread")
    assert "3.0.0 cannot be fetched" in unanswered.report["unread"][0]["message"]


@pytest.fixture
def fleet():
    values = [
        {"kind": "ConfigMap", "name": "values"},
        {"kind": "ConfigMap", "name": "values", "valuesKey": "count", "targetPath": r"a.b\.c[0]"},
        {"kind": "Secret", "name": "none", "optional": True},
    ]
    patch = {"target": {"kind": "ConfigMap"}, "patch": "- {op: add, path: /data/post, value: ok}"}
    db = release(
        "shop/db",
        targetNamespace="data",
        values={"inline": 1},
        valuesFrom=values,
        postRenderers=[{"kustomize": {"patches": [patch]}}],
    )
    files = bootstrapped(
        settings("flux-system/settings", ZONE="north", TIER="gold"),
        kustomization("a", "./a", targetNamespace="a", postBuild=VARIABLES),
        kustomization("b", "./b", targetNamespace="b", postBuild=VARIABLES, components=["../disk"]),
        kustomization("db", "./db"),
        kustomization("values", "./values"),
    ) | {
        "base/kustomization.yaml": "resources: [map.yaml]",
        "base/map.yaml": as_yaml(settings("shared", size="s")),
        "disk/kustomization.yaml": "kind: Component\nresources: [claim.yaml]",
        "disk/claim.yaml": as_yaml(CLAIM),
        "a/kustomization.yaml": "resources: [../base, own.yaml]",
        "a/own.yaml": as_yaml(settings("own", a="${ZONE} ${NONE:=x} $${ZONE}", b="${ZONE^^}")),
        "b/plain/own.yaml": as_yaml(settings("own", tier="${TIER}")),
        "b/nested/kustomization.yaml": "resources: [../../base]",
        "b/.sourceignore": "notes.yaml",
        "b/plain/notes.yaml": "not: a manifest",
        "db/release.yaml": as_yaml(db),
        "values/map.yaml": as_yaml(
            settings("shop/values", count="3", **{"values.yaml": "size: s"})
        ),
        "README.md": "",
    }
    return Repository("repo", files | chart_files("charts/acme", VALUES))


def test_each_is_rendered_as_flux_would(fleet):
    found = rendered(fleet.path)
    data = {
        name: {e["metadata"]["name"]: e.get("data") for e in those} for name, those in found.items()
    }
    assert data["kustomization/flux-system/a"]["own"] == {"a": "north x ${ZONE}", "b": "NORTH"}
    assert data["kustomization/flux-system/b"] == {
        "own": {"tier": "gold"},
        "shared": {"size": "s"},
        "data": None,
    }
    values = '{"a":{"b.c":[3]},"inline":1,"size":"s"}'
    assert data["helmrelease/shop/db"] == {"data-db": {"values": values, "post": "ok"}}


@pytest.mark.parametrize(
    ("file", "old", "new", "touched"),
    [
        ("README.md", "", "Hello", ""),
        ("base/map.yaml", "kind:", "# A comment\nkind:", ""),
        ("base/map.yaml", "size: s", "size: m", "a b"),
        ("disk/claim.yaml", "1Gi", "2Gi", "b"),
        ("cluster/apps.yaml", "gold", "silver", "flux-system b"),
        ("values/map.yaml", "size: s", "size: m", "values db"),
        ("charts/acme/templates/all.yaml", "values:", "all:", "db"),
    ],
)
def test_only_what_a_change_touches_is_judged(fleet, file, old, new, touched):
    fleet.edit(file, old, new)
    assert [each.rpartition("/")[2] for each in rendered(fleet.path, "HEAD")] == touched.split()


def test_what_goes_moves_or_breaks(judge):
    def files(**folders):
        own = {f"{name}/all.yaml": as_yaml(*those) for name, those in folders.items()}
        prunes = {name: name != "kept" for name in folders}
        return own | bootstrapped(*(kustomization(e, e, prune=prunes[e]) for e in folders))

    def claim(home):
        return {**CLAIM, "metadata": {"name": "data", "namespace": home}}

    old_fault = {**settings("fine/old"), "unknown": 1}
    same = {"giver": [settings("giver/a")], "taker": [settings("taker/a")], "fine": [old_fault]}
    before = same | {"giver": [*same["giver"], claim("moved")], "broken": [settings("broken/a")]}
    repo = Repository("repo", files(**before, gone=[claim("gone")], kept=[claim("kept")]))
    widget = objects.widget("shop/a", spec={"size": "large"})
    crd = objects.crd(schema=objects.schema(size={"type": "integer"}))
    after = same | {
        "taker": [*same["taker"], claim("moved")],
        "fine": [old_fault, settings("fine/new")],
        "broken": [],
        "crds": [crd],
        "widgets": [widget],
    }
    repo.write(files(**after) | {"broken/kustomization.yaml": "resources: [none.yaml]"})
    repo.write({"broken/all.yaml": None})
    result = judge()
    assert table_of(result) == {
        "kustomization/flux-system": (2, 0, 2, "ok"),
        "kustomization/gone": (0, 0, 1, "error"),
        "kustomization/kept": (0, 0, 0, "ok"),
        "kustomization/giver": (0, 0, 1, "error"),
        "kustomization/taker": (1, 0, 0, "ok"),
        "kustomization/fine": (1, 0, 0, "ok"),
        "kustomization/broken": (None, None, None, "error"),
        "kustomization/crds": (1, 0, 0, "ok"),
        "kustomization/widgets": (1, 0, 0, "error"),
    }
    assert "it moves to kustomization/flux-system/taker" in result.text
    assert place_of(result.finding(code="command-refused"))[0] == "repo/broken/kustomization.yaml"


@pytest.mark.parametrize(
    ("old", "new", "marks", "code"),
    [
        (["taker"], ["taker"], {}, 0),
        ([], ["taker"], {}, 1),  # the commit may arrive before the new dependsOn
        (["taker"], ["taker"], {"kustomize.toolkit.fluxcd.io/ssa": "IfNotPresent"}, 1),
    ],
)
def test_a_move_is_safe_only_if_the_taker_is_certain_to_come_first(judge, old, new, marks, code):
    def files(holder, waits_for):
        claim = {**CLAIM, "metadata": {"name": "data", "namespace": "shop", "annotations": marks}}
        own = {f"{e}/all.yaml": as_yaml(settings(f"shop/{e}")) for e in ("giver", "taker")}
        giver = kustomization("giver", "giver", dependsOn=[{"name": each} for each in waits_for])
        own[f"{holder}/data.yaml"] = as_yaml(claim)
        return own | bootstrapped(giver, kustomization("taker", "taker"))

    Repository("repo", files("giver", old)).write(files("taker", new) | {"giver/data.yaml": None})
    assert judge().code == code


def test_two_clusters_keep_their_installations_apart(judge):
    files = {}
    for name in ("prod", "test"):
        files[f"clusters/{name}/apps.yaml"] = as_yaml(kustomization("apps", f"apps/{name}"))
        files[f"apps/{name}/kustomization.yaml"] = "resources: [../base]"
    budget = objects.manifest("policy/v1beta1", "PodDisruptionBudget", "shop/a", spec={})
    repo = Repository("repo", files | {"apps/base/kustomization.yaml": "resources: []"})
    repo.write({"apps/base/kustomization.yaml": "resources: [a.yaml]"})
    repo.write({"apps/base/a.yaml": as_yaml(budget)})
    result = judge("--target-version", "1.25")
    rows = [(each["cluster"], each["verdict"]) for each in result.report["installations"]]
    assert rows == [("clusters/prod", "error"), ("clusters/test", "error")]
    assert {each["location"]["file"] for each in result.alarms} == {"repo/apps/base/a.yaml"}


def test_cycles_are_named(judge):
    a, b = (kustomization(x, x, dependsOn=[{"name": y}]) for x, y in ("ab", "ba"))
    files = {"a/b.yaml": as_yaml(b), "b/a.yaml": as_yaml(a)}
    Repository("repo", files)
    result = judge(base=None)
    assert (result.code, len(result.findings(code="command-refused"))) == (1, 2)
    assert "its dependsOn leads back to itself" in result.text


def test_a_dependency_that_goes_and_a_value_that_the_chart_forgets(judge):
    template = VALUES.replace("toJson .Values", ".Values.size")
    own = kustomization("shop", "shop", dependsOn=[{"name": "base"}])
    files = {"base/a.yaml": "", "shop/a.yaml": as_yaml(release("shop/db", values={"size": 1}))}
    files |= chart_files("charts/acme", template)
    repo = Repository("repo", bootstrapped(own, kustomization("base", "base")) | files)
    repo.write(bootstrapped(own) | chart_files("charts/acme", template.replace("size", "capacity")))
    result = judge()
    assert (
        "depends on it: Kustomization flux-system/shop"
        in result.finding(severity="error")["message"]
    )
    assert result.finding(code="manifest-values-ignored")["details"] == {"keys": ["size"]}


def test_plain_substitutions_are_those_of_the_real_flux():
    parts = ("$", "$$", "${A}", "${B}", "${E:=x y}", "${B:-}", "${A=z}", "{A}", "$A", "\\", "}")
    lines = ["".join(each) for each in product(parts, repeat=3)]
    text = "\n".join(e for e in lines if not any(m[4] for m in _PLAIN.finditer(e))) + "\n"
    values = {"A": "${E}", "E": ""}
    flux = [shutil.which("flux"), "envsubst"]
    real = subprocess.run(flux, input=text, env=values, capture_output=True, text=True, check=True)
    assert len(text) > 10_000
    assert _document(None, text, values).split("\n") == real.stdout.split("\n")


def test_a_new_release_cannot_bring_the_crd_of_its_neighbour(judge):
    files = chart_files("charts/acme", as_yaml(objects.crd())) | {
        "shop/a.yaml": as_yaml(settings("shop/a"))
    }
    repo = Repository("repo", bootstrapped(kustomization("shop", "shop")) | files)
    repo.write({"shop/all.yaml": as_yaml(release("shop/operator"), objects.widget("shop/a"))})
    finding = judge().finding(severity="error")
    assert (finding["code"], finding["object"]["kind"]) == ("manifest-kind-not-served", "Widget")
    assert "HelmRelease shop/operator" in finding["message"]


def test_manifests_that_may_go_into_an_artifact_are_not_passed(judge):
    own = kustomization("apps", ".", sourceRef={"kind": "OCIRepository", "name": "apps"})
    repo = Repository("repo", bootstrapped(own) | {"apps/a.yaml": as_yaml(CLAIM)})
    repo.write({"renovate.yaml": "a: 1"})
    assert judge().code == 0
    repo.write({"apps/a.yaml": None})
    result = judge()
    assert (result.code, "may be made of apps/a.yaml" in result.text) == (3, True)
