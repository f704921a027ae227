"""A change that was not judged never passes, and the advice gets it judged."""

import re
import shlex
from pathlib import Path

from tests.lab import charts, objects, scenes
from tests.lab.charts import OF_THE_RELEASE, as_yaml, chart
from tests.lab.deployers import application, helm_release, source

SETTINGS = objects.config_map("settings", metadata=OF_THE_RELEASE)
VERSIONED = {"labels": {"helm.sh/chart": "{{ .Chart.Name }}-{{ .Chart.Version }}"}}
OPEN = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def serve(api, example, schema=objects.ANYTHING):
    scenes.ensure_namespace(api, "ops")
    group, _, version = example["apiVersion"].partition("/")
    scenes.install_crd(api, example["kind"], group, versions=(version,), schema=schema)


def unread(found):
    return {each["resource"]: each["message"] for each in found.report["unread"]}


def follow(cluster, found, folder):
    """Runs the command that the advice gives, and returns the flag that it says to add."""
    (advice,) = unread(found).values()
    command, flag = re.findall("`(.*?)`", advice)
    Path("VALUES").write_text("{}")
    cluster.run("sh", "-c", f"cd {Path.cwd()} && {command.replace('CHART', str(folder))}")
    return shlex.split(flag)


def test_a_helm_release_is_judged_once_it_is_rendered(cluster, api, preflight):
    serve(api, helm_release())
    api.create(helm_release())
    marker = objects.config_map("marker", metadata=VERSIONED)
    charts.install(cluster, same := chart(SETTINGS, marker, objects.crd()))
    widget = api.create(objects.widget("default/a"))
    assert preflight(helm_release(interval="5m")).code == 0

    changed = helm_release(values={"password": "hunter22"})
    found = preflight(changed)
    assert (found.code, found.findings(), "hunter22" in found.out) == (3, [], False)
    flags = follow(cluster, found, same)
    assert preflight(changed, flags=flags).code == 0
    assert "another version" in str(unread(preflight(helm_release("2.0.0"), flags=flags)))

    lacking = chart(SETTINGS, marker)
    lost = preflight(changed, flags=follow(cluster, found, lacking)).finding(severity="error")
    assert (lost["code"], lost["object"]["name"]) == ("manifest-destroys-data", "widgets.acme.io")
    charts.install(cluster, lacking)
    api.wait_gone(widget)


def test_a_helm_release_that_is_renamed_is_uninstalled_first(cluster, api, preflight):
    serve(api, helm_release())
    api.create(helm_release())
    charts.install(cluster, same := chart(SETTINGS, data := objects.claim("data")))
    renamed = helm_release(releaseName="other")
    found = preflight(renamed, flags=follow(cluster, preflight(renamed), same))
    assert "uninstalls" in found.finding(code="manifest-destroys-data")["evidence"][0]

    Path("other.yaml").write_text(charts.rendered(cluster, chart(SETTINGS, data, name="other")))
    flags = "--rendered", "helmrelease/acme=other.yaml"
    in_place = helm_release(upgrade={"chartNameChangeStrategy": "InPlaceUpdate"})
    assert [preflight(each, flags=flags).code for each in (helm_release(), in_place)] == [1, 0]


def test_a_release_that_is_adopted_or_has_no_namespace_given(cluster, api, kdoctor, preflight):
    serve(api, helm_release())
    charts.install(cluster, same := chart(SETTINGS, objects.claim("data")))
    Path("same.yaml").write_text(charts.rendered(cluster, same))
    Path("less.yaml").write_text(charts.rendered(cluster, chart(SETTINGS)))
    for file, code in (("same.yaml", 0), ("less.yaml", 1)):
        flags = "--rendered", f"helmrelease/acme={file}", "--replaces", "none"
        assert preflight(helm_release(), flags=flags).code == code
        assert kdoctor("check", "manifests", "-f", file).code == code
    assert kdoctor("check", "manifests", "-f", "less.yaml", "-n", "default").code == 0


def test_switches_other_clusters_and_snapshots(api, kdoctor, preflight):
    serve(api, application())
    serve(api, helm_release())
    scenes.ensure_namespace(api, "shop")
    api.create(objects.claim("shop/data"))
    claim = {"kind": "PersistentVolumeClaim", "namespace": "shop", "name": "data"}
    api.create(application() | {"status": {"resources": [claim | {"requiresPruning": True}]}})
    Path("now.yaml").write_text(as_yaml(objects.config_map("settings")))
    flags = "--rendered", "application/acme=now.yaml"
    pruning = application(syncPolicy={"automated": {"prune": True}})
    assert preflight(pruning).code == 3
    assert preflight(pruning, flags=flags).finding(severity="error")["object"]["name"] == "data"

    remote = application(destination={"name": "prod", "namespace": "only-there"})
    for each in (remote, helm_release(kubeConfig={"secretRef": {"name": "prod"}})):
        found = preflight(each, flags=("--rendered", f"{each['kind']}/acme=now.yaml"))
        assert (found.code, found.findings()) == (3, [])
        assert "another cluster" in str(unread(found))

    api.create(helm_release(suspend=True))
    assert [preflight(helm_release(suspend=each)).code for each in (True, False)] == [0, 3]
    assert kdoctor("snapshot", "saved.json").code == 0
    Path("old.yaml").write_text(as_yaml(helm_release()))
    saved = "--snapshot", "saved.json"
    assert preflight(helm_release("2.0.0"), flags=saved).code == 3
    assert preflight(helm_release(), flags=(*saved, "--replaces", "old.yaml")).code == 0


def test_a_new_application_is_judged_in_its_destination(cluster, api, preflight):
    serve(api, application())
    found = preflight(application())
    flags = follow(cluster, found, chart(SETTINGS))
    missing = preflight(application(), flags=flags).finding(severity="error")
    assert (found.code, missing["object"]["namespace"]) == (3, "shop")
    charts.type_in(cluster, missing["fix"]["command"])
    assert preflight(application(), flags=flags).code == 0


def test_a_deployer_with_no_inventory_needs_its_old_output_too(api, preflight):
    def app(version):
        spec = {"fetch": [{"git": {"ref": version}}], "defaultNamespace": "ops"}
        return objects.manifest("kappctrl.k14s.io/v1alpha1", "App", "ops/acme", spec=spec)

    serve(api, app("1"))
    settings, data = objects.config_map("ops/settings"), objects.claim("ops/data")
    for each in (app("1"), settings, data):
        api.create(each)
    Path("now.yaml").write_text(as_yaml(settings))
    Path("was.yaml").write_text(as_yaml(settings, data))
    flags = "--rendered", "app/acme=now.yaml"
    assert "Render the old version" in str(unread(preflight(app("2"), flags=flags)))
    found = preflight(app("2"), flags=(*flags, "--replaces", "was.yaml"))
    assert found.finding(severity="error")["object"]["name"] == "data"


def test_defaults_and_other_managers_fields_are_no_change(cluster, api, preflight):
    reference = OPEN | {"properties": {"flavour": {"type": "string", "default": "plain"}}}
    spec = OPEN | {"properties": {"source": reference}}
    serve(api, application(), {"type": "object", "properties": {"spec": spec}})
    tuned = application()
    tuned["spec"]["source"]["helm"] = {"valuesObject": {"crds": False, "limit": None}}
    preflight(tuned)
    cluster.run("kubectl", "apply", "-f", "new.yaml")
    patch = '{"spec": {"source": {"kustomize": {"images": ["a"]}}}}'
    words = "patch", "application/acme", "-n", "ops", "--type=merge", "--field-manager=updater"
    cluster.run("kubectl", *words, "-p", patch)
    before = api.get(tuned)["spec"]

    assert (before["source"]["flavour"], preflight(tuned).code) == ("plain", 0)
    assert (
        "spec.source.helm.valuesObject," in unread(preflight(application()))["application/ops/acme"]
    )
    cluster.run("kubectl", "apply", "-f", "new.yaml")
    assert before["source"].keys() - api.get(tuned)["spec"]["source"].keys() == {"helm"}


def test_values_and_sources_of_a_release_that_is_only_in_the_cluster(api, preflight):
    def values(text):
        return objects.manifest("v1", "Secret", "ops/values", stringData={"values.yaml": text})

    reading = helm_release(valuesFrom=[{"kind": "Secret", "name": "values"}])
    for each in (reading, source("HelmRepository")):
        serve(api, each)
        api.create(each)
    api.create(values("a: b"))
    assert (
        preflight(values("a: b"), source("HelmRepository"), objects.secret("ops/other")).code == 0
    )
    for changed in (
        values("a: hunter22"),
        source("HelmRepository", url="https://hunter22.invalid"),
    ):
        found = preflight(changed)
        assert (found.code, list(unread(found))) == (3, ["helmrelease/ops/acme"])
        assert "hunter22" not in found.out


def test_a_part_that_would_lose_data_as_the_whole(cluster, preflight):
    part = objects.config_map("ops/settings")
    charts.install(cluster, chart(SETTINGS, objects.secret("key")))
    assert preflight(part).code == 0

    charts.install(cluster, chart(SETTINGS, objects.claim("data")))
    found = preflight(part)
    ways = re.findall(r"pass (--replaces [\w/]+)", unread(found)["release.helm.sh/acme"])
    assert [found.code, *(preflight(part, flags=way.split()).code for way in ways)] == [3, 1, 0]
    assert "would delete 1 object, if these" in found.finding(code="manifest-removes")["message"]
    assert "--applier kubectl" in str(unread(found))
    assert preflight(part, flags=("--applier", "kubectl")).code == 0


def test_an_installation_that_cannot_be_read(api, preflight):
    def tracked(make, kind, name):
        marks = {"argocd.argoproj.io/tracking-id": f"remote:/{kind}:default/{name}"}
        return api.create(make(f"default/{name}", metadata={"annotations": marks}))

    settings, data = objects.config_map("default/settings"), objects.claim("default/data")
    tracked(objects.config_map, "ConfigMap", "settings")
    assert preflight(settings).code == 0

    tracked(objects.claim, "PersistentVolumeClaim", "data")
    found = preflight(settings)
    assert (found.code, "old manifests" in str(unread(found))) == (3, True)
    Path("old.yaml").write_text(as_yaml(settings, data))
    assert preflight(settings, flags=("--replaces", "old.yaml")).code == 1
    assert preflight(settings, data).code == 0


def test_flux_takes_over_the_object_of_another_release(cluster, api, preflight):
    serve(api, helm_release())
    charts.install(cluster, chart(SETTINGS), name="other")
    Path("chart.yaml").write_text(charts.rendered(cluster, chart(SETTINGS)))
    found = preflight(helm_release(), flags=("--rendered", "helmrelease/acme=chart.yaml"))
    taken = found.finding(code="manifest-owned-elsewhere")
    assert (found.code, taken["severity"], taken["details"]["owner"]) == (0, "warning", "ops/other")
