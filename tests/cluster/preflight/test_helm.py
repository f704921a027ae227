"""Each prediction is held against what the real command then does."""

import gzip
import json
import random
from base64 import b64decode, b64encode
from pathlib import Path

import pytest
import yaml

from tests.lab import charts, objects, scenes
from tests.lab.proposals import change_by
from tests.lab.tools import tools_dir
from tests.lab.waiting import until
from tests.unit.files.test_unrendered import write

SECRET = "Tr0ub4dor"
HELMS = [pytest.param(tools_dir(helm=major) / "helm", id=f"helm{major}") for major in "34"]
each_helm = pytest.mark.parametrize("program", HELMS)
ALL_IT_SEES = """
apiVersion: v1
kind: ConfigMap
metadata: {name: "seen-{{ .Release.Revision }}"}
data:
  release: {{ toJson .Release | quote }}
  values: {{ toJson .Values | quote }}
  big: "{{ .Values.big }}"
  version: {{ .Capabilities.KubeVersion.Version }}
  apis: "{{ range list "policy/v1beta1" "apps/v1/Deployment" "acme.io/v1/Widget" }} {{ $.Capabilities.APIVersions.Has . }}{{ end }}"
  {{- if .Release.IsUpgrade }}
  found: {{ (lookup "v1" "Namespace" "" "ops").metadata.uid }}
  {{- end }}
"""  # noqa: E501


def leave_pending(api):
    """As an upgrade does that is killed."""
    record = api.request("GET", "/api/v1/namespaces/ops/secrets?labelSelector=owner%3Dhelm")[
        "items"
    ][-1]
    release = json.loads(gzip.decompress(b64decode(b64decode(record["data"]["release"]))))
    release["info"]["status"] = "pending-upgrade"
    packed = b64encode(b64encode(gzip.compress(json.dumps(release).encode()))).decode()
    change = {"metadata": {"labels": {"status": "pending-upgrade"}}, "data": {"release": packed}}
    api.patch(objects.secret(f"ops/{record['metadata']['name']}"), change)


def codes(result):
    return sorted(each["code"] for each in result.alarms)


@each_helm
def test_it_renders_what_the_real_command_deploys(cluster, program):
    chart = charts.chart(objects.widget("own"), crds=[objects.crd()])
    write({f"{chart}/templates/seen.yaml": ALL_IT_SEES})
    old_defaults, new_defaults = "{a: old, b: old, list: [1]}", "{a: new, b: new, c: new}"
    steps = [
        (old_defaults, "--install --create-namespace --set b=mine,list={x,y},big=10000000"),
        (new_defaults, "--reuse-values --set list[0]=z,big=20000000"),
        (new_defaults, ""),
        (new_defaults, "--reset-then-reuse-values --set b=null,c=mine"),
        (new_defaults, "--set a=only"),
    ]
    for defaults, flags in steps:
        (chart / "values.yaml").write_text(defaults)
        words = program, "upgrade", "acme", chart, "-n", "ops", *flags.split()
        change = change_by(cluster.environment, *words)
        cluster.run(*words)
        real = cluster.run(program, "get", "manifest", "acme", "-n", "ops").stdout
        predicted = [each.body for each in change.manifests if not each.from_crds_folder]
        assert (predicted, change.preflight.refusals) == (list(yaml.safe_load_all(real)), ()), flags


@each_helm
def test_the_states_of_a_release(cluster, api, program):
    chart = charts.chart(objects.config_map("settings"))

    def agrees(verb, *flags):
        words = program, verb, "acme", *([] if verb == "uninstall" else [chart]), *flags
        refusals = change_by(cluster.environment, *words).preflight.refusals
        real = cluster.run(*words, check=False)
        assert [each.quote in real.stderr for each in refusals] == (
            [True] if real.returncode else []
        )
        return not refusals

    assert not agrees("upgrade")
    assert not agrees("uninstall")
    assert agrees("install")
    assert agrees("uninstall", "--keep-history")
    assert not agrees("uninstall", "--keep-history")
    assert not agrees("install")
    assert agrees("install", "--replace")


def test_a_pending_release_and_impossible_forcing(cluster, api, before):
    chart = charts.chart(objects.config_map("settings"))
    charts.install(cluster, chart)
    words = "helm", "upgrade", "acme", chart, "-n", "ops"
    if cluster.run("helm", "version", "--short").stdout.startswith("v4"):
        for flags in (["--force"], ["--force-conflicts", "--server-side=false"]):
            (refusal,) = change_by(cluster.environment, *words, *flags).preflight.refusals
            assert refusal.quote in cluster.run(*words, *flags, check=False).stderr
    write({f"{chart}/values.yaml": "{a: {b: ''}}", f"{chart}/templates/a": "{{ .Values.a.b }}"})
    (refusal,) = change_by(cluster.environment, *words, "--reuse-values").preflight.refusals
    assert "--reset-then-reuse-values" in refusal.cure
    leave_pending(api)
    found = before(*words)
    refusal = found.finding(code="command-refused")
    assert [each["code"] for each in found.causes(refusal)] == ["release-pending"]
    assert "another operation" in refusal["evidence"][0]
    assert "another operation" in cluster.run(*words, check=False).stderr


def test_helms_refusal_hides_no_finding_and_no_value_is_shown(cluster, api, before):
    api.create(objects.config_map("default/taken"))
    port = objects.service("web")
    port["spec"]["type"] = "{{ .Values.type }}"
    chart = charts.chart(objects.config_map("taken"), objects.widget("orphan"), port)
    words = "helm", "install", "acme", chart.name, "--set", f"type={SECRET}"
    found = before(*words)
    assert codes(found) == [
        "command-refused",
        "manifest-exists-outside-helm",
        "manifest-kind-not-served",
        "manifest-rejected",
    ]
    assert [each["code"] for each in found.causes(found.finding(code="command-refused"))] == [
        "manifest-kind-not-served"
    ]
    where = found.finding(code="manifest-rejected")["location"]
    assert Path(where["file"]).read_text().splitlines()[where["line"] - 1] == "kind: Service"
    assert SECRET not in found.text
    assert "no matches for kind" in cluster.run(*words, check=False).stderr


def test_helms_refusal_is_put_down_to_a_crd_that_it_passes_over(cluster, api, before):
    charts.install(cluster, charts.chart(objects.config_map("settings")))
    new = charts.chart(objects.widget("a"), crds=[objects.crd()])
    found = before("helm", "upgrade", "acme", new, "-n", "ops")
    refused = found.finding(code="command-refused")
    assert "manifest-crd-not-upgraded" in [each["code"] for each in found.causes(refused)]


def test_a_release_needs_its_namespace_and_an_empty_chart_deletes_it_all(cluster, api, before):
    words = "helm", "install", "acme", charts.chart(objects.namespace("ops")), "-n", "ops"
    assert "--create-namespace" in before(*words).finding(code="command-refused")["fix"]["summary"]
    assert '"ops" not found' in cluster.run(*words, check=False).stderr
    charts.install(cluster, charts.chart(objects.claim("data")))
    words = "helm", "upgrade", "acme", charts.chart(), "-n", "ops"
    assert codes(before(*words)) == ["manifest-destroys-data"]
    for blind in (words, ("helm", "uninstall", "acme", "-n", "ops")):
        assert before("--exclude", "secrets", *blind).code == 3
    cluster.run(*words)
    api.wait_gone(objects.claim("ops/data"))


def test_what_stops_only_the_real_install(cluster, before):
    twice = objects.config_map("twice")
    large = charts.with_files(charts.chart(), {"large": random.randbytes(900_000)})
    for name, chart, says, real in (
        ("a", charts.chart(objects.namespace("a")), "both create", "already exists"),
        ("b", charts.chart(twice, twice), "more than once", '"twice" already'),
        ("c", large, "at most 1 MiB", "Too long"),
    ):
        words = HELMS[0].values[0], "upgrade", "-i", name, chart, "-n", "a", "--create-namespace"
        assert says in before(*words).finding(severity="error")["message"]
        assert real in cluster.run(*words, check=False).stderr


def test_a_policy_that_quotes_a_value_or_protects_an_object(cluster, api, before):
    if cluster.minor < 30:
        pytest.skip("needs ValidatingAdmissionPolicy")
    rule = {
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "resources": ["configmaps"],
        "operations": ["CREATE", "DELETE"],
    }
    echo = {
        "expression": "object == null || !has(object.data) || !has(object.data.echo)",
        "messageExpression": "'no ' + object.data.echo",
    }
    guard = {"expression": "request.name != 'guarded' || object != null"}
    for kind, spec in {
        "Policy": {"matchConstraints": {"resourceRules": [rule]}, "validations": [echo, guard]},
        "PolicyBinding": {"policyName": "echo", "validationActions": ["Deny"]},
    }.items():
        group = "admissionregistration.k8s.io/v1"
        api.create(objects.manifest(group, f"ValidatingAdmission{kind}", "echo", spec=spec))
    probe = "kubectl", "create", "configmap", "a", "--from-literal=echo=b", "--dry-run=server"
    until(lambda: cluster.run(*probe, check=False).returncode, "the policy")
    echoed = (
        "{{ .Values.a }} {{ upper .Values.a }} {{ .Values.b }} {{ print 1 .Values.a | b64enc }}"
    )
    chart = charts.chart(objects.config_map("settings", data={"echo": echoed}))
    values = "a=swordfish,b=4815,c=ValidatingAdmissionPolicy,d=-o yaml"
    found = before("helm", "install", "acme", chart, "--set", values).finding(severity="error")
    assert found["evidence"][0].endswith("no <redacted> <redacted> <redacted> MXN3<redacted>aA==")
    assert "redacted" not in found["message"] + str(found["fix"])

    guarded = api.create(objects.config_map("default/guarded"))
    words = "kubectl", "delete", "configmap", "guarded"
    assert "ValidatingAdmissionPolicy echo" in before(*words).finding(severity="error")["message"]
    assert "denied request" in cluster.run(*words, check=False).stderr
    assert api.get(guarded)


def test_a_harmless_upgrade_and_a_loss_with_the_read_only_role(cluster, api, before, with_role):
    looks_up = objects.config_map("seen", data={"a": "{{ len (lookup `v1` `Service` `ops` `x`) }}"})
    chart = charts.chart(objects.claim("data"), looks_up)
    charts.install(cluster, chart)
    words = "helm", "upgrade", "acme"
    harmless = before.cli("preflight", *words, chart, "-n", "ops", COLUMNS="80")
    assert harmless.code == 0
    assert len(harmless.out.splitlines()) <= 10
    with_role()
    # With no kubeconfig, the command's own flags say it all.
    access = "--kube-apiserver", cluster.server, "--kube-ca-file", cluster.ca_file
    variables = {"HELM_KUBETOKEN": cluster.tokens["limited"], "HELM_NAMESPACE": "ops"}
    smaller = charts.chart(looks_up)
    found = before(*words, smaller, *access, KUBECONFIG="/none", **variables)
    assert (found.code, found.report["unread"]) == (1, [])
    assert [each["object"]["name"] for each in found.alarms] == ["data"]
    assert "what the chart's `lookup` finds: you lack a right" in found.text
    assert cluster.tokens["limited"] not in found.text
    cluster.run(*words, smaller, "-n", "ops")
    api.wait_gone(objects.claim("ops/data"))


def test_a_team_with_rights_in_one_namespace(cluster, api, before):
    chart = charts.chart(objects.config_map("settings"))
    charts.install(cluster, chart)
    api.create(objects.binding("admin", "limited", "ops/team"))
    until(lambda: scenes.may(api, "create", "configmaps", namespace="ops"), "the role")
    found = before("helm", "upgrade", "acme", chart, "-n", "ops", "--kube-as-user", "limited")
    assert (found.code, found.report["unread"]) == (0, [])
    blind = before("--as", "nobody", "helm", "upgrade", "acme", chart, "-n", "ops")
    assert (blind.code, "cannot read the history" in blind.text) == (3, True)
    conflict = before.cli("preflight", "-n", "a", "helm", "upgrade", "acme", chart, "-n", "ops")
    assert (conflict.code, "--namespace differs" in conflict.err) == (2, True)


def test_several_releases_are_uninstalled_as_one(cluster, api, before):
    charts.install(cluster, charts.chart(objects.crd()), name="crds")
    charts.install(cluster, charts.chart(objects.config_map("owner")))
    owner = api.get(objects.config_map("ops/owner"))
    owned = api.create(objects.claim("ops/data", owners=[owner]))
    scenes.await_condition(api, objects.crd(), "Established", "True")
    widget = api.create(objects.widget("default/mine"))
    words = "helm", "del", "acme", "crds", "-n", "ops"
    both = before(*words, "typo")
    assert sorted(each["object"]["name"] for each in both.alarms) == [
        "data",
        "typo",
        "widgets.acme.io",
    ]
    orphaning = before(*words, "--cascade=orphan")
    assert [each["object"]["name"] for each in orphaning.alarms] == ["widgets.acme.io"]
    assert "helm uninstall acme crds --cascade=orphan -n ops" in json.dumps(orphaning.report)
    cluster.run(*words, "--cascade=orphan")
    api.wait_gone(widget, owner)
    assert not api.get(owned)["metadata"].get("deletionTimestamp")
