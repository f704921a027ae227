"""What only a chart can tell. Each change is then really made, and each cure is followed."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from pathlib import Path

import pytest

from tests.cluster.conftest import Helm
from tests.lab import charts, objects, scenes
from tests.lab.api import MERGE
from tests.lab.charts import chart, with_files
from tests.lab.objects import schema
from tests.lab.tools import tools_dir
from tests.lab.waiting import until

SETTINGS = objects.config_map("settings")
TEXT = {"type": "string"}
NARROW, WIDE = (objects.crd(schema=schema(size=TEXT, **more)) for more in ({}, {"colour": TEXT}))
RED = objects.widget("ops/a", spec={"size": "big", "colour": "red"})
STALE = "manifest-crd-not-upgraded"


class Release(Helm):
    def words(self, chart, *flags):
        program = tools_dir(helm=str(self.major)) / "helm"
        return "preflight", program, "upgrade", "--install", "acme", chart, "-n", "ops", *flags

    def judged(self, chart, *flags, own=()):
        """`own` are kdoctor's flags. The text is in `report.txt`."""
        first, *rest = self.words(chart, *flags)
        return self._kdoctor(first, "-o", "json", "--report", "text=report.txt", *own, *rest)

    def follow(self, finding):
        self._cluster.run("sh", "-c", finding["fix"]["command"])


@pytest.fixture
def helm3(cluster, kdoctor):
    return Release(cluster, kdoctor, 3)


@pytest.fixture
def helm4(cluster, kdoctor):
    return Release(cluster, kdoctor, 4)


def text():
    return " ".join(Path("report.txt").read_text().split())


def kept(manifest):
    marks = {"annotations": {"helm.sh/resource-policy": "keep"}}
    return manifest | {"metadata": manifest["metadata"] | marks}


def upgrade_with_hook(cluster, helm, new, *what_the_job_runs):
    """No pod runs here, so the test does the Job's work."""
    api, job = cluster.api, charts.job("ops/setup")
    with ThreadPoolExecutor() as pool:
        upgrade = pool.submit(helm.upgrade, new)
        until(lambda: api.get(job) or upgrade.done(), "the hook")
        cluster.run(*what_the_job_runs)
        ends = [{"type": each, "status": "True"} for each in ("SuccessCriteriaMet", "Complete")]
        times = dict.fromkeys(("startTime", "completionTime"), "2026-01-01T00:00:00Z")
        api.set_status(job, conditions=ends, succeeded=1, **times)
        upgrade.result()


def test_crds_leave_the_templates_for_a_hook(cluster, api, helm3):
    helm3.upgrade(chart(SETTINGS, kept(WIDE)))
    api.create(RED)
    apply = "kubectl apply --server-side --force-conflicts -f"
    test_pod = objects.pod("smoke", metadata=charts.hook("test"))
    hook = charts.crd_hook(f"{apply} https://git.example/acme/2.0/files/full/widgets.yaml")
    new = chart(SETTINGS, test_pod, *hook)

    lacking = helm3.judged(new)
    assert (lacking.code, lacking.alarms) == (3, [])
    assert "this hook applies CRDs that are not in the chart" in lacking.text

    with_files(new, {"files/full/widgets.yaml": [NARROW], "files/lax/widgets.yaml": [WIDE]})
    found = helm3.judged(new)
    (loss,) = found.alarms
    assert (loss["code"], loss["severity"]) == ("manifest-crd-drops-fields", "error")
    assert loss["details"]["fields"] == [{"object": "Widget ops/a", "path": "spec.colour"}]
    assert found.finding(code="manifest-runs-hooks")["evidence"] == [
        "pre-upgrade: Job ops/setup, which applies 1 CRD"
    ]
    assert found.finding(code="manifest-not-applied")
    assert "smoke" not in text() and "will not be applied" not in text()

    upgrade_with_hook(cluster, helm3, new, *apply.split(), new / "files/full")
    until(lambda: api.get(RED)["spec"] == {"size": "big"}, "the field to go")


def test_a_hook_keeps_the_crds_folder_current_unless_it_is_turned_off(cluster, api, helm4):
    helm4.upgrade(chart(SETTINGS, crds=[NARROW]))
    new = chart(SETTINGS, *charts.crd_hook("kubectl apply -f crds/"), crds=[WIDE])

    without = helm4.judged(new, "--no-hooks")
    assert [each["code"] for each in without.findings(severity="warning")] == [STALE]
    assert not without.findings(code="manifest-runs-hooks")
    assert len(Path("report.txt").read_text().splitlines()) <= 10
    assert helm4.judged(new).alarms == []

    upgrade_with_hook(cluster, helm4, new, "kubectl", "apply", "-f", new / "crds")
    assert "colour" in json.dumps(api.get(WIDE)["spec"])


def test_a_crd_that_a_hook_takes_over_is_deleted_unless_it_is_kept(cluster, api, helm4):
    helm4.upgrade(chart(SETTINGS, WIDE))
    api.create(RED)
    new = chart(SETTINGS, *charts.crd_hook("kubectl apply -f /crds"))
    with_files(new, {"files/crds/widgets.yaml": [WIDE]})

    assert helm4.judged(new).finding(severity="error")["code"] == "manifest-destroys-data"
    upgrade_with_hook(cluster, helm4, new, "kubectl", "apply", "-f", new / "files/crds")
    api.wait_gone(WIDE)


def test_the_crds_folder_shares_no_version_with_the_cluster(cluster, api, helm4, kdoctor):
    old, both, only_new = (
        objects.crd(versions=each, schema=schema(size=TEXT))
        for each in (["v1beta1"], ["v1beta1", "v1"], ["v1"])
    )
    helm4.upgrade(chart(SETTINGS, crds=[old]))
    api.create(objects.widget("ops/a", api_version="acme.io/v1beta1", spec={"size": "big"}))
    new = chart(SETTINGS, crds=[only_new])

    stale = helm4.judged(new).finding(code=STALE, severity="error")
    assert "works with v1, while the cluster serves only v1beta1" in stale["message"]
    assert "helm show crds" not in text()
    helm4.upgrade(new)
    assert not api.find("/apis/acme.io/v1")
    by_hand = "kubectl", "apply", "--server-side", "--force-conflicts", "-f"
    assert "storedVersions" in cluster.run(*by_hand, new / "crds", check=False).stderr

    lag = kdoctor.json("check", "helm").finding(code="release-crd-outdated", severity="error")
    assert lag["evidence"] == ["it lacks the version v1"]
    assert lag["fix"]["summary"] == stale["fix"]["summary"]
    assert "keeps v1beta1 but stores another version" in lag["fix"]["summary"]

    cluster.run(*by_hand, "-", stdin=charts.as_yaml(both))
    assert kdoctor(*lag["fix"]["summary"].split("`")[1].split()[1:], "--yes").code == 0
    cluster.run(*by_hand, new / "crds")
    assert api.get(objects.widget("ops/a"))["spec"] == {"size": "big"}


def test_the_charts_own_object_needs_a_subcharts_new_crd(api, helm3, kdoctor):
    def with_subchart(widget, crd):
        parent = chart(SETTINGS, widget)
        # Helm 3 prints these two with nothing between them.
        files = {"crds/a.yaml": [crd], "crds/b.yaml": [objects.crd("Gadget")]}
        with_files(chart(name="types", inside=parent), files)
        return parent

    helm3.upgrade(with_subchart(objects.widget("a", spec={"size": "big"}), NARROW))
    new = with_subchart(RED, WIDE)

    found = helm3.judged(new)
    stale = found.finding(code=STALE, severity="error")
    assert "Widget ops/a would lose spec.colour" in stale["message"]
    assert found.causes(found.finding(kind="Widget")) == [stale]

    helm3.upgrade(new)
    assert api.get(RED)["spec"] == {"size": "big"}
    lag = kdoctor.json("check", "helm").finding(code="release-crd-outdated")
    assert lag["evidence"] == ["Widget a lost spec.colour"]

    helm3.follow(stale)
    until(lambda: "colour" in api.patch(RED, {"spec": RED["spec"]})["spec"], "the new schema")


def test_no_command_applies_crds_that_would_do_harm(cluster, api, helm4):
    """To the objects of one, to another release's, or to those of a subchart that is turned off."""
    old_gadgets, gadgets = (objects.crd("Gadget", schema=schema(**{e: TEXT})) for e in "ab")
    charts.install(cluster, chart(old_gadgets), name="types")
    helm4.upgrade(chart(SETTINGS, crds=[WIDE]))
    api.create(RED)

    found = helm4.judged(chart(SETTINGS, crds=[NARROW, gadgets]))
    cures = {each["object"]["name"]: each["fix"] for each in found.findings(code=STALE)}
    assert "release types" in cures["gadgets.acme.io"]["summary"]
    assert "Back up" in cures["widgets.acme.io"]["summary"]
    assert "kubectl apply" not in text()

    about = {"apiVersion": "v2", "name": "acme", "version": "2.0.0"}
    about["dependencies"] = [{"name": "types", "version": "1.0.0", "condition": "withTypes"}]
    new = chart(SETTINGS, crds=[WIDE, objects.crd("Gizmo")])
    chart(name="types", crds=[gadgets], inside=new)
    with_files(new, {"Chart.yaml": [about], "values.yaml": "withTypes: false"})
    stale = helm4.judged(new).finding(code=STALE)
    assert (stale["object"]["name"], stale["fix"].get("command")) == ("gizmos.acme.io", None)
    assert "Gadget" in cluster.run("helm", "show", "crds", new).stdout


def converting(ca=None):
    config = objects.client_config("ops/acme", ca_bundle=ca)
    return objects.crd(conversion=objects.conversion(config))


def inject_ca(cluster):
    """As cert-manager does, by an apply of its own."""
    config = {"clientConfig": {"caBundle": cluster.authority.bundle}}
    body = objects.crd() | {"spec": {"conversion": {"webhook": config}}}
    path = f"{cluster.api.path(body)}?fieldManager=injector"
    cluster.api.request("PATCH", path, body, "application/apply-patch+yaml")


def test_an_injected_ca_outlives_its_conversion_block(cluster, helm4):
    helm4.upgrade(chart(SETTINGS, converting()))
    inject_ca(cluster)
    new = chart(SETTINGS, objects.crd())

    refused = helm4.judged(new).finding(code="manifest-rejected", severity="error")
    assert 'clientConfig.caBundle stays, since the field manager "injector"' in refused["message"]
    assert "spec.conversion" in helm4.upgrade(new, check=False).stderr
    helm4.follow(refused)
    helm4.upgrade(new)


def test_only_an_apply_entry_tells_of_the_tool(cluster, preflight):
    def apply(manifest, check=True):
        words = "kubectl", "apply", "--server-side", "--field-manager=deployer", "-f", "-"
        return cluster.run(*words, stdin=charts.as_yaml(manifest), check=check)

    apply(converting())
    inject_ca(cluster)
    new = objects.crd(conversion={"strategy": "None"})

    refused = preflight(new).finding(code="manifest-rejected", severity="error")
    assert '"injector"' in refused["message"]
    assert apply(new, check=False).returncode
    cluster.run("sh", "-c", refused["fix"]["command"])
    apply(new)


def test_what_else_an_apply_leaves_behind(cluster, api, helm4):
    """A default, and a field within an item of a list."""
    old = charts.with_env(objects.deployment("ops/web"), FIRST="1")
    helm4.upgrade(chart(old, objects.deployment("ops/app")))
    cluster.run("kubectl", "set", "env", "deploy/web", "-n", "ops", "HOST=by-hand")
    app = objects.deployment("ops/app")
    app["spec"]["strategy"] = {"type": "Recreate"}
    host = {"fieldRef": {"fieldPath": "status.hostIP"}}
    new = chart(charts.with_env(deepcopy(old), FIRST="1", HOST=host), app)

    found = helm4.judged(new)
    default, by_hand = (found.finding(name=each, severity="error") for each in ("app", "web"))
    assert "spec.strategy.rollingUpdate stays, since the server" in default["message"]
    assert 'env[1].value stays, since the field manager "kubectl-set"' in by_hand["message"]
    assert "by-hand" not in found.out
    assert helm4.upgrade(new, check=False).returncode
    helm4.follow(default)
    helm4.follow(by_hand)
    helm4.upgrade(new)
    assert api.get(app)["spec"]["strategy"] == {"type": "Recreate"}


def database(size="1Gi", **spec):
    claim = objects.claim("data")
    claim["spec"]["resources"]["requests"]["storage"] = size
    workload = objects.deployment("ops/db", kind="StatefulSet")
    workload["spec"] |= {"serviceName": "db", "volumeClaimTemplates": [claim], **spec}
    return charts.with_env(workload, PASSWORD={"secretKeyRef": {"name": "db", "key": "password"}})


def test_a_stateful_sets_forbidden_field_is_named(api, helm3):
    helm3.upgrade(chart(database()))
    new = chart(database("2Gi"))

    refused = helm3.judged(new).finding(code="manifest-rejected", severity="error")
    field = "spec.volumeClaimTemplates[0].spec.resources.requests.storage"
    assert refused["details"]["fields"] == [field] and field in text()
    assert "updates to statefulset spec" in helm3.upgrade(new, check=False).stderr
    helm3.follow(refused)
    api.wait_gone(database())
    helm3.upgrade(new)

    broken = database("3Gi")
    broken["spec"]["template"]["metadata"]["labels"] = {"app": "another"}
    cure = helm3.judged(chart(broken)).finding(code="manifest-rejected")["fix"]
    assert not cure.get("command") and "refuse to create it again" in cure["notes"][0]


def test_an_install_takes_up_the_claim_of_an_earlier_one(api, helm4, kdoctor):
    secret = objects.secret("ops/db", "{{ .Values.password | default (randAlphaNum 16) }}")
    acme = chart(database(), secret)
    helm4.upgrade(acme)
    claim = api.create(objects.claim("ops/data-db-0"))  # as the StatefulSet's controller would
    password = api.get(secret)["data"]

    program = helm4.words(acme)[1]
    assert "data-db-0" in kdoctor("preflight", program, "uninstall", "acme", "-n", "ops").text
    helm4.run("uninstall", "acme")

    trap = helm4.judged(acme).finding(code="manifest-reuses-claim", severity="warning")
    assert trap["details"] == {"claims": ["data-db-0"], "secrets": ["db"]}
    assert helm4.judged(acme, "--set", "password=the-old-one").alarms == []
    helm4.upgrade(acme)
    assert api.get(secret)["data"] != password
    assert api.get(claim)["metadata"]["uid"] == claim["metadata"]["uid"]


def test_nothing_leads_with_deleting_a_crd_that_helm_may_not_adopt(api, helm3, offline):
    widget = scenes.live_widget(api, "ops/a", finalizers=())
    new = chart(SETTINGS, objects.crd())

    refused = helm3.judged(new).finding(code="manifest-exists-outside-helm", severity="error")
    assert "--take-ownership" in refused["fix"]["summary"]
    assert "delete" not in text().partition("Next:")[2]
    explained = offline("explain", refused["code"]).text
    assert explained.index("--take-ownership") < explained.lower().index("delete")
    assert "cannot be imported" in helm3.upgrade(new, check=False).stderr

    assert helm3.judged(new, "--take-ownership").alarms == []
    helm3.upgrade(new, "--take-ownership")
    assert api.get(widget)


def test_values_that_the_new_chart_ignores(api, helm4):
    def version(data, values, of_subchart, **metadata):
        about = {"apiVersion": "v2", "name": "acme", "version": "1.0.0", **metadata}
        about["dependencies"] = [{"name": "cache", "version": "1.0.0"}]
        files = {"Chart.yaml": [about], "values.yaml": [values]}
        parent = with_files(chart(objects.config_map("settings", data=data)), files)
        own = objects.config_map("cache", data={"size": f"{{{{ .Values.{of_subchart} }}}}"})
        with_files(chart(own, name="cache", inside=parent), {"values.yaml": f"{of_subchart}: s"})
        return parent

    same = {"labels": "{{ keys .Values.labels | first }}", "unlisted": "{{ .Values.unlisted }}"}
    old = version(same | {"level": "{{ .Values.logLevel }}"}, {"labels": {}}, "size")
    values = {"labels": {}, "log": {"level": "info"}}
    new = version(same | {"level": "{{ .Values.log.level }}"}, values, "room", kubeVersion="<1.99")
    given = "logLevel=chatty,cache.size=enormous,labels.team=shop,unlisted=yes,typo=1"
    helm4.upgrade(old, "--set", given)

    found = helm4.judged(new, own=("--target-version", "1.99"))
    ignored = found.finding(code="manifest-values-ignored", severity="warning")
    assert ignored["details"]["keys"] == ["cache.size", "logLevel"]
    assert "chatty" not in found.out and "enormous" not in found.out
    assert found.finding(code="manifest-kube-version", severity="error")
    on_the_target = helm4.run("template", new, "--kube-version", "1.99.0", check=False)
    assert "kubeVersion" in on_the_target.stderr

    helm4.upgrade(new)
    settings, cache = (
        api.get(objects.config_map(f"ops/{e}"))["data"] for e in ("settings", "cache")
    )
    assert settings == {"level": "info", "labels": "team", "unlisted": "yes"}
    assert cache == {"size": "s"}


def test_the_commands_flags_count(cluster, api, helm3, helm4):
    def app(replicas):
        return chart(objects.deployment("ops/app", replicas))

    assert helm3.judged(app(1), "--create-namespace").alarms == []
    helm3.run("install", "acme", app(1), "--create-namespace")

    # Helm 4 takes over the fields of its own merges on the client, and no others.
    assert helm4.judged(app(2), "--server-side=true").alarms == []
    helm4.upgrade(app(2), "--server-side=true")
    path = f"{api.path(objects.deployment('ops/app'))}?fieldManager=tuner"
    api.request("PATCH", path, {"spec": {"replicas": 5}}, MERGE)
    assert helm4.judged(app(3), "--force-conflicts").alarms == []
    assert helm4.upgrade(app(3), check=False).returncode
    helm4.upgrade(app(3), "--force-conflicts")


def test_a_warning_is_about_the_object_as_helm_leaves_it(helm3):
    def app(*names):
        ports = [{"name": "web", "containerPort": 80}]
        containers = [{"name": each, "image": "main", "ports": ports} for each in names]
        return chart(objects.deployment("ops/app", containers=containers))

    helm3.upgrade(app("old"))
    assert helm3.judged(app("new")).alarms == []
    assert "port" not in helm3.upgrade(app("new")).stderr

    assert helm3.judged(app("a", "b")).findings(code="manifest-server-warning")
    assert len(Path("report.txt").read_text().splitlines()) <= 10
    assert "duplicate port" in helm3.upgrade(app("a", "b")).stderr


def test_preflight_and_the_manuals_pipe_see_the_clusters_version_and_apis(helm3, helm4, kdoctor):
    budget = objects.manifest("API", "PodDisruptionBudget", "app", spec={"maxUnavailable": 1})
    asked = '.Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget"'
    version = f'{{{{ {asked} | ternary "policy/v1" "policy/v1beta1" }}}}'
    template = charts.as_yaml(budget).replace("API", version)
    acme = with_files(chart(), {"templates/budget.yaml": template})
    helm3.upgrade(acme)

    manual = (Path(__file__).parents[4] / "docs/how-to/before-an-install.md").read_text()
    flags = re.search(r"helm template acme ./chart -n ops (.*?) \|", manual)[1].split()
    assert helm3.preflight(acme).finding(severity="error")["code"] == "manifest-kind-not-served"
    for helm, more in ((helm3, ["--validate"]), (helm4, [])):
        piped = helm.run("template", "acme", acme, *flags, *more).stdout
        assert kdoctor.json("check", "manifests", "-f", "-", "-n", "ops", stdin=piped).alarms == []

    about = {"apiVersion": "v2", "name": "acme", "version": "2.0.0", "kubeVersion": ">=1.99.0-0"}
    refused = helm4.judged(with_files(acme, {"Chart.yaml": [about]})).finding(severity="error")
    assert "does not support this version of Kubernetes" in refused["message"]
    assert "kubeVersion" in helm4.upgrade(acme, check=False).stderr
