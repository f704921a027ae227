"""A repository cannot make kdoctor run a command, read another file, or print a Secret."""

import base64
import subprocess
from pathlib import Path

import pytest

from tests.lab import objects
from tests.lab.charts import as_yaml
from tests.lab.gitops import (
    Repository,
    application,
    bootstrapped,
    chart_files,
    flux_object,
    kustomization,
    rendered,
    table_of,
)
from tests.unit.gitops.test_flux import VALUES, release, settings

SECRET = "swordfish-7731"


def test_nothing_outside_the_checkout_is_read_or_run(tmp_path):
    outside = tmp_path / "outside.yaml"
    outside.write_text(as_yaml(settings("a/outside", a=SECRET)))
    up, ran = f"{'../' * 30}{outside}", tmp_path / "ran"
    generator = "{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: a}, files: [%s]}"
    kustomizations = {
        "up": f"resources: [{up}]",
        "absolute": f"Resources: [{outside}]",
        "generated": f"configMapGenerator: [{{name: a, files: ['a={up}']}}]",
        "inline": f"generators: ['{generator % outside}']",
        "patched": "generators: [../settings]",
        "file-url": f"resources: ['file://{tmp_path}']",
        "transport": f"resources: ['git::ext::touch {ran}']",
        "link": "resources: [link.yaml]",
        "helm": "helmCharts: [{name: a}]",
    }
    files = {f"{name}/kustomization.yaml": text for name, text in kustomizations.items()}
    change = f"- {{op: replace, path: /files/0, value: {outside}}}"
    files["settings/kustomization.yaml"] = (
        f"resources: [a.yaml]\npatches: [{{target: {{name: a}}, patch: '{change}'}}]"
    )
    files["settings/a.yaml"] = generator % "a"
    dependency = f"dependencies: [{{name: a, version: 1.0.0, repository: 'file://{tmp_path}'}}]"
    files |= chart_files("acme", VALUES) | {"depends/Chart.yaml": f"name: a\n{dependency}"}
    with_file = {"fileParameters": [{"name": f"a={outside},b", "path": "Chart.yaml"}]}
    sources = {name: {"path": name} for name in (*kustomizations, "depends")} | {
        "path": {"path": "../"},
        "values": {"path": "acme", "helm": {"valueFiles": [up]}},
        "values-url": {"path": "acme", "helm": {"valueFiles": [f"file://{outside}"]}},
        "set-file": {"path": "acme", "helm": with_file},
        "local": {"repoURL": str(tmp_path / "repo"), "path": "acme"},
        "ext": {"repoURL": f"ext::touch {ran}", "path": "."},
        "dash": {"repoURL": f"--upload-pack=touch {ran}", "path": "."},
        "downloader": {"repoURL": "s3://charts", "chart": "a"},
    }
    files["apps.yaml"] = as_yaml(*(application(name, each) for name, each in sources.items()))
    repo = Repository("repo", files)
    Path("repo/link/link.yaml").symlink_to(outside)
    repo.commit()
    for key in ("core.fsmonitor", "filter.it.clean", "filter.it.smudge", "diff.external"):
        repo.git("config", key, f"touch {ran}")
    repo.write({".gitattributes": "* filter=it"})

    def state():
        return {e: e.lstat().st_mtime_ns for e in repo.path.rglob("*")}

    before, found = state(), rendered(repo.path)
    assert rendered(repo.path, "HEAD") == {}
    assert {name.rpartition("/")[2] for name, why in found.items() if isinstance(why, str)} == {
        *sources
    }
    assert SECRET not in str(found)
    assert not ran.exists()
    assert state() == before


def test_no_secret_is_printed_in_any_form_or_sent_out(judge):
    secret = objects.manifest("v1", "Secret", "flux-system/keys", stringData={"KEY": SECRET})
    variables = {"substituteFrom": [{"kind": "Secret", "name": "keys"}]}
    values = [{"kind": "Secret", "name": "keys", "valuesKey": "KEY", "targetPath": "key"}]
    template = """
{{- if .Values.fails }}{{ fail (.Values.key | b32enc) }}{{ end }}
apiVersion: policy/v1beta1
kind: PodDisruptionBudget
metadata: {name: "{{ .Values.key | b32enc }}"}
"""
    chart = {"kind": "OCIRepository", "name": "out"}
    files = {
        "shop/all.yaml": as_yaml(
            objects.manifest("batch/v1beta1", "CronJob", "shop/${KEY^^}"),
            flux_object("OCIRepository", "shop/out", url="oci://127.0.0.1:1/${KEY}"),
            flux_object("HelmRelease", "shop/out", chartRef=chart),
            release("flux-system/names", valuesFrom=values),
            release("flux-system/fails", valuesFrom=values, values={"fails": True}),
        ),
    }
    shop = kustomization("shop", "shop", postBuild=variables)
    Repository("repo", bootstrapped(secret, shop) | files | chart_files("charts/acme", template))
    result = judge("-v", "--target-version=1.25", "--report", "text=report.txt", base=None)
    verdicts = {name: row[3] for name, row in table_of(result).items()}
    assert verdicts == {
        "kustomization/flux-system": "ok",
        "kustomization/shop": "error",
        "helmrelease/names": "error",
        "helmrelease/fails": "error",
        "helmrelease/out": "unread",
    }
    assert "a Secret decides where it comes from" in result.text
    printed = result.text + Path("report.txt").read_text()
    assert "swordfish" not in printed.lower()
    assert base64.b32encode(SECRET.encode()).decode()[:12] not in printed


def test_encrypted_values_are_unread_only_where_they_decide(judge):
    def sealed(name, **values):
        data = {key: f"ENC[AES256_GCM,data:{each},type:str]" for key, each in values.items()}
        sops = {"mac": "ENC[AES256_GCM,data:a]"}
        return objects.manifest("v1", "Secret", f"flux-system/{name}", stringData=data, sops=sops)

    variables = {"substituteFrom": [{"kind": "Secret", "name": "keys"}]}
    names = ("same", "rotated", "db")
    sops = {"decryption": {"provider": "sops"}}
    own = (kustomization(each, each, postBuild=variables, **sops) for each in names)
    db = release("flux-system/db", valuesFrom=[{"kind": "Secret", "name": "db"}], values={"a": 1})
    files = {
        "cluster/keys.yaml": as_yaml(sealed("keys", PORT="one", KEY="two")),
        "same/all.yaml": as_yaml(objects.service("shop/a", "${PORT}")),
        "rotated/all.yaml": as_yaml(settings("shop/a", key="${KEY}")),
        "db/all.yaml": as_yaml(sealed("db", **{"values.yaml": "three"}), db),
    }
    repo = Repository(
        "repo", bootstrapped(*own, **sops) | files | chart_files("charts/acme", VALUES)
    )
    repo.edit("same/all.yaml", "name: a", "name: b")
    result = judge()
    assert (result.code, table_of(result)) == (0, {"kustomization/same": (1, 0, 1, "ok")})
    assert "Secret flux-system/keys is encrypted with SOPS" in result.text
    repo.edit("cluster/keys.yaml", "two", "four")
    repo.edit("db/all.yaml", "a: 1", "a: 2")
    repo.write({"same/key.yaml": as_yaml(sealed("key", KEY="five"))})
    repo.edit("cluster/apps.yaml", "decryption:", "other:")
    result = judge()
    assert "it has no decryption for the SOPS-encrypted Secret key" in result.text
    repo.edit("cluster/apps.yaml", "other:", "decryption:")
    unread = {each["resource"]: each["message"] for each in judge().report["unread"]}
    changed = {f"kustomization/flux-system/{each}" for each in ("flux-system", "same", "rotated")}
    assert unread.keys() == {*changed, "helmrelease/flux-system/db"}
    assert all("encrypted with SOPS" in each for each in unread.values())


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("none", "none is not a folder"),
        ("plain", "plain is not in a Git checkout"),
        ("repo --base origin/main", "the checkout has no commit 'origin/main'. Fetch it"),
        ("shallow --base HEAD~1", "The clone is shallow"),
        ("repo --base=--output=a", "has no commit"),
        ("repo --base=", "--base needs a branch"),
        ("repo --namespace shop", "-n cannot be used with `gitops`"),
        ("repo plain", "takes one path"),
        ("repo", "defines no Flux Kustomization and no Argo CD Application"),
    ],
)
def test_bad_input_is_named(offline, tmp_path, words, says):
    Repository("repo", {"a.yaml": ""})
    Path("plain").mkdir()
    clone = "clone", "--quiet", "--depth=1", f"file://{tmp_path}/repo", "shallow"
    subprocess.run(["git", *clone], check=True)
    result = offline("preflight", "--offline", "gitops", *words.split())
    assert result.code == 2
    assert says in result.text
