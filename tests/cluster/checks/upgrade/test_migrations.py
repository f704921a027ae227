"""`fix upgrade` loses no field and no field's owner."""

import copy
import json
from pathlib import Path

import pytest

from tests.conftest import AT_ONCE
from tests.lab import charts, fault_proxy, objects
from tests.lab.api import ApiError
from tests.lab.backend import Backend
from tests.lab.waiting import until

FIX = ("fix", "upgrade", "--yes", *AT_ONCE)
FORCE = (*FIX, "--force", "--only", "crd/widgets.acme.io")
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
OPEN = objects.ANYTHING


def fields(**properties):
    return {"type": "object", "properties": properties}


def define(api, storage, unserved=(), conversion=None, **schemas):
    """Create or change the CRD, and wait until the server goes by it."""
    marker = f"m{len(json.dumps([storage, unserved, schemas]))}{storage}"
    versions = [
        {
            "name": name,
            "served": name not in unserved,
            "storage": name == storage,
            "schema": {"openAPIV3Schema": schema},
            "subresources": {"status": {}},
            "additionalPrinterColumns": [{"name": marker, "type": "string", "jsonPath": ".kind"}],
        }
        for name, schema in schemas.items()
    ]
    crd = objects.crd(**{"conversion": conversion} if conversion else {})
    crd["spec"]["versions"] = versions
    if api.get(crd):
        api.patch(crd, {"spec": crd["spec"]})
    else:
        api.create(crd)
    served = next(name for name in schemas if name not in unserved)

    def is_in_effect():
        table = "application/json;as=Table;g=meta.k8s.io;v=v1"
        try:
            listed = api.request("GET", f"/apis/acme.io/{served}/widgets", accept=table)
        except ApiError:
            return False
        return marker in (each["name"] for each in listed["columnDefinitions"])

    until(is_in_effect, "the CRD")


def widget(name, version, **more):
    return objects.widget(f"default/{name}", api_version=f"acme.io/{version}", **more)


def stored_versions(api):
    return api.get(objects.crd())["status"]["storedVersions"]


def backups():
    files = Path("state/runs").glob("*/*_Widget_*.json")
    return {each["metadata"]["name"]: each for each in (json.loads(f.read_text()) for f in files)}


def send(api, obj, manager, how="apply", subresource=""):
    path = f"{api.path(obj)}/{subresource}".rstrip("/") + f"?fieldManager={manager}"
    content = "application/apply-patch+yaml" if how == "apply" else "application/merge-patch+json"
    return api.request("PATCH", path, obj, content)


def opponents(api, obj, subresource=""):
    """What the server says to a newcomer who applies these fields."""
    with pytest.raises(ApiError) as refusal:
        send(api, obj, "newcomer", subresource=subresource)
    status = json.loads(str(refusal.value).partition(": ")[2])
    assert status["reason"] == "Conflict", status
    return {each["field"]: each["message"].split('"')[1] for each in status["details"]["causes"]}


@pytest.fixture
def converter(cluster):
    """Gives the `conversion` of a webhook that changes a spec: `up` to v1, or `down` from it."""
    backend = cluster.cleanup.enter_context(Backend(cluster, "default/converter"))

    def install(up, down):
        def respond(review):
            version = review["request"]["desiredAPIVersion"]
            converted = copy.deepcopy(review["request"]["objects"])
            for each in converted:
                each["apiVersion"] = version
                (up if version == "acme.io/v1" else down)(each.get("spec", {}))
            answer = {"result": {"status": "Success"}, "convertedObjects": converted}
            return 200, review | {"response": answer | {"uid": review["request"]["uid"]}}

        backend.respond = respond
        return objects.conversion(backend.config)

    return install


def rename(spec, **names):
    spec.update({new: spec.pop(old) for old, new in names.items() if old in spec})


@pytest.mark.core
def test_fields_that_only_old_versions_know(api, kdoctor):
    ports = {"type": "array", "items": fields(name=TEXT)}
    schemas = {
        "v1alpha1": fields(spec=fields(size=NUMBER, first=TEXT)),
        "v1beta1": OPEN,
        "v1": fields(
            spec=fields(size=NUMBER, ports=ports, tls=fields(), new=TEXT), status=fields()
        ),
    }
    old = {"size": 1, "ports": [{"name": "a"}, {"name": "b", "nat": "hunter2"}], "tls": {"own": {}}}
    specs = {
        "alpha": ("v1alpha1", {"size": 1, "first": "hunter2"}),
        "beta": ("v1beta1", old),
        "plain": ("v1beta1", {"size": 2}),
        "new": ("v1", {"size": 3, "new": "kept"}),
    }
    made = {}
    for name, (version, spec) in specs.items():
        define(api, version, **schemas)
        made[name] = api.create(widget(name, version, spec=spec))
        if name == "beta":
            made[name] = api.set_status(made[name], phase="hunter2")

    found = kdoctor.json("check", "upgrade")
    fix = found.finding(code="stale-stored-versions")["fix"]
    lost = "spec.first, spec.ports[].nat, spec.tls.own, status.phase"
    assert f"{lost} (in Widget default/alpha, Widget default/beta)" in fix["notes"][0]
    left = kdoctor.json(*FIX)
    assert (fix["safety"], left.steps("withheld")[0]["notes"]) == ("risky", fix["notes"])
    assert "hunter2" not in found.out + left.out
    assert list(map(api.get, made.values())) == list(made.values())

    assert kdoctor.json(*FORCE).steps("applied")
    assert stored_versions(api) == ["v1"]
    for name, obj in made.items():
        assert backups()[name]["spec"] == obj["spec"]
    assert (backups()["alpha"], backups()["beta"]) == (made["alpha"], made["beta"])
    assert api.get(made["new"]) == made["new"]
    assert api.get(made["alpha"])["spec"] == {"size": 1}
    assert send(api, widget("beta", "v1", spec={"new": "a"}), "newcomer")["spec"]["size"] == 1


def test_a_stored_version_that_is_not_served_cannot_be_vouched_for(api, kdoctor):
    schemas = {"v1beta1": OPEN, "v1": fields(spec=fields(size=NUMBER))}
    define(api, "v1beta1", **schemas)
    made = api.create(widget("a", "v1beta1", spec={"size": 1}))
    define(api, "v1", unserved=["v1beta1"], **schemas)
    (step,) = kdoctor.json(*FIX).steps("withheld")
    assert "cannot be read as v1beta1 (it is not served)" in step["notes"][0]

    define(api, "v1", **schemas)
    assert kdoctor.json(*FIX).steps("applied")[0]["safety"] == "routine"
    assert (backups(), stored_versions(api)) == ({"a": made}, ["v1"])


def test_objects_that_cannot_be_listed_are_not_vouched_for(api, proxy, proxied):
    define(api, "v1beta1", v1beta1=OPEN, v1=OPEN)
    made = api.create(widget("a", "v1beta1", spec={"size": 1}))
    define(api, "v1", v1beta1=OPEN, v1=OPEN)
    proxy.inject(fault_proxy.status(403), lambda request: "/v1beta1/widgets" in request.path)
    assert "cannot be read as v1beta1" in proxied.json(*FIX).steps("withheld")[0]["notes"][0]
    assert api.get(made) == made


def test_a_field_that_comes_after_the_comparison_is_not_erased(api, proxy, proxied):
    schemas = {"v1beta1": OPEN, "v1": fields(spec=fields(size=NUMBER))}
    define(api, "v1beta1", **schemas)
    made = api.create(widget("a", "v1beta1", spec={"size": 1}))
    define(api, "v1", **schemas)

    def gain_a_field(request):
        if fault_proxy.is_write(request) and "late" not in api.get(made)["spec"]:
            define(api, "v1beta1", **schemas)
            api.patch(made, {"spec": {"late": "precious"}})
            define(api, "v1", **schemas)

    proxy.on_arrival = gain_a_field
    fixed = proxied.json(*FIX)
    assert "spec.late" in fixed.out and not fixed.steps("applied")
    assert api.get(made)["spec"] == {"size": 1, "late": "precious"}
    assert stored_versions(api) == ["v1beta1", "v1"]


def test_managers_keep_what_they_wrote_through_either_version(api, kdoctor):
    define(api, "v1beta1", v1beta1=OPEN, v1=OPEN)
    send(api, widget("a", "v1beta1", spec={"applied": 1}), "operator")
    for version in ("v1beta1", "v1"):
        send(api, widget("a", version, spec={version: 1}), "operator", "update")
        send(api, widget("a", version, status={version: 1}), "operator", "update", "status")
    define(api, "v1", v1beta1=OPEN, v1=OPEN)

    assert kdoctor.json(*FIX).steps("applied")
    define(api, "v1", v1=OPEN)
    both = {"v1beta1": 2, "v1": 2}
    assert opponents(api, widget("a", "v1", spec=both | {"applied": 2})) == dict.fromkeys(
        [".spec.applied", ".spec.v1", ".spec.v1beta1"], "operator"
    )
    assert opponents(api, widget("a", "v1", status=both), "status").keys() == {
        ".status.v1",
        ".status.v1beta1",
    }
    # A later apply takes away what was applied, and nothing that was updated.
    applied = send(api, widget("a", "v1", spec={"next": 1}), "operator")
    assert applied["spec"] == {"v1beta1": 1, "v1": 1, "next": 1}


def test_a_converter_that_renames_loses_nothing(api, kdoctor, converter):
    keyed = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}
    ports = {"type": "array", "items": fields(name=TEXT, port=NUMBER) | {"required": ["name"]}}
    names = {"size": "replicas", "min": "least", "ports": "listeners"}
    types = [NUMBER, NUMBER, ports | keyed]
    schemas = {
        "v1beta1": fields(spec=fields(**dict(zip(names, types, strict=True)))),
        "v1": fields(spec=fields(**dict(zip(names.values(), types, strict=True)))),
    }
    back = {new: old for old, new in names.items()}
    conversion = converter(lambda spec: rename(spec, **names), lambda spec: rename(spec, **back))
    define(api, "v1beta1", conversion=conversion, **schemas)
    web, admin = {"name": "web", "port": 80}, {"name": "admin", "port": 81}
    send(api, widget("a", "v1beta1", spec={"size": 1, "min": 1, "ports": [web]}), "helm")
    made = send(api, widget("a", "v1beta1", spec={"ports": [admin]}), "operator")
    define(api, "v1", **schemas)

    assert [each["safety"] for each in kdoctor.json(*FIX).steps("applied")] == ["routine"]
    assert backups() == {"a": made}
    define(api, "v1", v1=schemas["v1"])
    other = {"replicas": 2, "least": 2, "listeners": [web | {"port": 1}, admin | {"port": 2}]}
    assert opponents(api, widget("a", "v1", spec=other)) == {
        ".spec.replicas": "helm",
        ".spec.least": "helm",
        '.spec.listeners[name="web"].port': "helm",
        '.spec.listeners[name="admin"].port': "operator",
    }


def test_a_converter_that_drops_one_field_and_recasts_another(api, kdoctor, converter):
    def up(spec):
        spec.pop("legacy", None)
        spec["seconds"] = spec.pop("minutes") * 60

    conversion = converter(up, lambda spec: spec.update(minutes=spec.pop("seconds") // 60))
    define(api, "v1beta1", conversion=conversion, v1beta1=OPEN, v1=OPEN)
    lossy = api.create(widget("lossy", "v1beta1", spec={"minutes": 1, "legacy": "hunter2"}))
    send(api, widget("a", "v1beta1", spec={"minutes": 2}), "helm")
    define(api, "v1", v1beta1=OPEN, v1=OPEN)

    (step,) = kdoctor.json(*FIX).steps("withheld")
    assert ": spec.legacy (in Widget default/lossy)" in step["notes"][0]
    assert api.get(lossy) == lossy

    api.delete(lossy)
    fixed = kdoctor.json(*FIX)
    assert stored_versions(api) == ["v1"]
    assert opponents(api, widget("a", "v1", spec={"seconds": 60})) == {".spec.minutes": "helm"}
    (step,) = fixed.steps("withheld")
    assert ": spec.minutes (in Widget default/a)" in step["notes"][0]

    assert kdoctor.json(*FORCE).steps("applied")
    define(api, "v1", v1=OPEN)
    assert send(api, widget("a", "v1", spec={"more": 1}), "newcomer")["spec"]["seconds"] == 120


def test_managed_fields_name_a_version_that_is_dropped_already(api, kdoctor, with_role):
    define(api, "v1", v1beta1=OPEN, v1=OPEN)
    send(api, widget("a", "v1beta1", spec={"size": 1}), "kubectl")
    define(api, "v1", v1=OPEN)
    new = widget("a", "v1", spec={"size": 2})
    with pytest.raises(ApiError, match="v1beta1"):
        send(api, new, "kubectl")
    Path("new.yaml").write_text(charts.as_yaml(new))
    gate = ("check", "manifests", "-f", "new.yaml")

    for scope in ((), ("-n", "default")):
        assert kdoctor.json("check", *scope).finding(severity="warning")["check"] == "upgrade"
    assert kdoctor.json("check", "-n", "kube-system").alarms == []
    assert kdoctor.json(*gate).finding(severity="error")
    assert kdoctor.json(*gate, "--applier=kubectl").finding(severity="warning")
    stale = with_role().json(*gate).finding(code="manifest-stale-managed-fields", severity="error")

    assert kdoctor(*stale["fix"]["command"].split()[1:], "--yes", *AT_ONCE).code == 0
    assert kdoctor.json("check", "-f", "new.yaml").alarms == []
    assert send(api, new, "kubectl")["spec"] == {"size": 2}
