"""`preflight gitops` against a cluster that is as Flux would have left it."""

import os

from tests.lab import objects, scenes
from tests.lab.charts import as_yaml
from tests.lab.gitops import Repository, bootstrapped, kustomization, rendered, table_of
from tests.lab.tools import tools_dir

VERSION = os.environ.get("KUBERNETES_VERSION") or "1.34"
GROUP = "kustomize.toolkit.fluxcd.io"
SECRET = "swordfish-7731"


def deploy(api, path):
    """Applies what kdoctor renders, with the inventory that Flux would write."""
    found = rendered(path)
    for each in (body for bodies in found.values() for body in bodies):
        own = found.get(f"kustomization/flux-system/{each['metadata']['name']}", [])
        names = ((e["metadata"], e["apiVersion"].rpartition("/")[0], e["kind"]) for e in own)
        ids = [f"{meta['namespace']}_{meta['name']}_{group}_{kind}" for meta, group, kind in names]
        status = {"inventory": {"entries": [{"id": e, "v": "v1"} for e in ids]}}
        is_a_parent = each["kind"] == "Kustomization"
        api.create(each | {"status": status} if is_a_parent else each, "kustomize-controller")


def test_a_pull_request_is_judged_against_what_is_live(api, cluster, kdoctor):
    for name in ("flux-system", "shop"):
        scenes.ensure_namespace(api, name)
    for kind, group in (("Kustomization", GROUP), ("GitRepository", "source.toolkit.fluxcd.io")):
        scenes.install_crd(api, kind, group)
    for name in ("keys", "other"):
        api.create(
            objects.manifest("v1", "Secret", f"flux-system/{name}", stringData={"KEY": SECRET})
        )
    variables = {"substituteFrom": [{"kind": "Secret", "name": "keys"}]}
    web, db = kustomization("web", "web", postBuild=variables), kustomization("db", "db")
    files = {
        "web/a.yaml": as_yaml(objects.manifest("v1", "ConfigMap", "shop/web", data={"a": "b"})),
        "db/a.yaml": as_yaml(objects.claim("shop/data")),
    }
    repo = Repository("repo", bootstrapped(web, db) | files)

    def judge(*words):
        return kdoctor(
            "preflight", "-o", "json", "gitops", "repo", *words, PATH=cluster.environment["PATH"]
        )

    assert "No Kustomization or Application in the cluster deploys" in judge().text
    deploy(api, repo.path)
    repo.edit("web/a.yaml", "a: b", "a: ${KEY}")
    harmless = judge("--base", "HEAD")
    assert (harmless.code, table_of(harmless)) == (0, {"kustomization/web": (0, 1, 0, "ok")})
    assert rendered(repo.path, "HEAD", cluster.kubeconfig)["kustomization/flux-system/web"][0][
        "data"
    ] == {"a": SECRET}

    repo.edit("web/a.yaml", "name: web", "name: web\n  labels: {a: '${KEY}!'}")
    repo.write(bootstrapped(web))
    for words in (("--base", "HEAD"), ()):
        result = judge(*words)
        verdicts = {name: row[3] for name, row in table_of(result).items()}
        assert (verdicts["kustomization/web"], verdicts["kustomization/db"]) == ("error", "error")
        assert result.finding(code="manifest-destroys-data")["object"]["name"] == "data"
        assert result.finding(code="manifest-rejected")["location"]["file"] == "repo/web/a.yaml"
        assert "swordfish" not in result.text

    # A new installation that cannot be rendered may bring the CRD.
    more = {
        "web/b.yaml": as_yaml(objects.widget("shop/a")),
        "new/kustomization.yaml": "helmCharts: [{name: a}]",
    }
    repo.commit()
    repo.write(bootstrapped(web, db, kustomization("new", "new")) | more)
    repo.edit("web/a.yaml", "}!", "}")
    assert judge("--base", "HEAD").code == 3

    repo.edit("cluster/apps.yaml", "name: keys", "name: other")
    found = rendered(repo.path, "HEAD", cluster.kubeconfig)["kustomization/flux-system/web"]
    assert SECRET not in str(found)


def test_a_rehearsal_needs_nothing_of_the_untouched(cluster, offline):
    repo = Repository("repo", bootstrapped(kustomization("web", "web")) | {"web/a.yaml": ""})
    empty = objects.manifest("apps/v1", "Deployment", "shop/web", spec={})
    repo.write({"web/a.yaml": as_yaml(empty, objects.widget("shop/a"), objects.config_map("b/a"))})
    words = (
        "--offline",
        "--rehearse",
        f"--target-version={VERSION}",
        "gitops",
        "repo",
        "--base=HEAD",
    )
    tools = {"KUBEBUILDER_ASSETS": str(tools_dir()), "PATH": cluster.environment["PATH"]}
    (alarm,) = offline("preflight", "-o", "json", *words, **tools).alarms
    assert (alarm["code"], alarm["object"]["kind"]) == ("manifest-rehearsal-refused", "Deployment")
