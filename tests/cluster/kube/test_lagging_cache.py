"""A verdict on a command, and a repair, take in what was written just before them."""

from pathlib import Path

from kdoctor.kube.helm_records import WORTH_A_LIST
from tests.bench.helm_records import records
from tests.cluster.kube.test_redaction import guard
from tests.conftest import AT_ONCE, HARMLESS, Cli
from tests.lab import fault_proxy as faults
from tests.lab import objects, scenes
from tests.lab.charts import as_yaml
from tests.lab.waiting import until

COMMANDS = [
    ("check manifests -f new.yaml", "manifest-stale-managed-fields"),
    ("check uninstall --uninstall old.yaml", "uninstall-destroys-data"),
    ("preflight kubectl apply -f new.yaml", "manifest-stale-managed-fields"),
    ("preflight kubectl delete -f old.yaml", "uninstall-destroys-data"),
]


def apply(api, obj):
    """The server would delay a POST to a new type by 2 s."""
    path = f"{api.path(obj)}?fieldManager=kubectl"
    return api.request("PATCH", path, obj, "application/apply-patch+yaml")


def stop_the_cache(api, proxy):
    now = api.request("GET", "/api/v1/namespaces")["metadata"]["resourceVersion"]
    proxy.inject(faults.lagging(now), faults.is_for_the_cache)


def stop_discovery(proxy, proxied, has_widgets):
    def shows_that():
        proxy.inject(replay := faults.replaying(), "/apis")
        proxied("check", "apiservices")
        asked = next(each for each in proxy.log if each.path == "/apis")
        return (b'"widgets"' in replay(asked).body) == has_widgets

    until(shows_that, "discovery")


def test_an_object_that_the_cache_lacks_of_a_type_that_discovery_lacks(
    cluster, api, proxy, proxied
):
    crd = objects.crd(versions=("v1", "v2"))
    Path("old.yaml").write_text(as_yaml(crd))
    Path("new.yaml").write_text(as_yaml(objects.crd(versions=("v2",))))
    stop_discovery(proxy, proxied, has_widgets=False)
    scenes.install_crd(api, versions=("v1", "v2"))
    stop_the_cache(api, proxy)
    apply(api, objects.widget("default/a", spec={"size": 1}))

    kdoctor = Cli(proxied.environment | {"PATH": cluster.environment["PATH"]})
    for command, code in COMMANDS:
        verb, *words = command.split()
        found = kdoctor(verb, "-o", "json", *words)
        assert found.findings(code=code, severity="error"), found.out

    # As a server answers that has yet to hear of the CRD from another.
    proxy.inject(faults.page(404, b"404 page not found\n"), "/apis/acme.io/.*")
    for command, _ in COMMANDS[:2]:
        found = kdoctor.json(*command.split())
        assert found.code != 0
        assert [each["resource"] for each in found.report["unread"]] == ["widgets.acme.io"]


def test_a_type_that_only_discovery_still_has(api, proxy, proxied):
    crd = scenes.install_crd(api)
    stop_discovery(proxy, proxied, has_widgets=True)
    api.delete(crd)
    until(lambda: not api.find("/apis/acme.io/v1/widgets"), "the type to go")

    def catch_up():
        proxy.inject(faults.Request.forward, "/apis")

    proxy.inject(faults.first(catch_up), ".*/widgets")
    found = proxied.json("check", "manifests", "-f", "-", stdin=as_yaml(objects.widget("a")))
    assert found.findings(code="manifest-kind-not-served", severity="error"), found.out


def test_a_type_that_discovery_has_with_its_old_scope(cluster, api, proxy, proxied):
    # Of a group of its own, since the garbage collector may remember either scope.
    crd = scenes.install_crd(api, group="scope.io", scope="Cluster")
    stop_discovery(proxy, proxied, has_widgets=True)
    api.delete(crd)
    until(lambda: not api.find("/apis/scope.io/v1"), "the type to go")
    api.forget_kinds()
    scenes.install_crd(api, group="scope.io")
    words = "kubectl", "delete", "widget", "a", "--ignore-not-found"
    found = proxied("preflight", *words, PATH=cluster.environment["PATH"])
    assert (found.code, "whether it is namespaced" in found.text) == (3, True)


def test_a_required_crd_that_has_just_been_deleted(api, proxy, proxied):
    def unmet(*flags):
        return [each["code"] for each in proxied.json("check", "requirements", *flags).alarms]

    crd = scenes.install_crd(api)
    stop_discovery(proxy, proxied, has_widgets=True)
    stop_the_cache(api, proxy)
    built_in = "v1", "apps/v1", "apiregistration.k8s.io/v1", "apiextensions.k8s.io/v1"
    assert unmet(*(f"--require-api={each}" for each in ("acme.io/v1", *built_in))) == []
    api.delete(crd)
    api.wait_gone(crd)
    assert unmet("--require-crd", "widgets.acme.io") == ["required-crd-missing"]
    assert unmet("--require-api", "acme.io/v1") == ["required-api-not-served"]


def test_a_release_that_was_installed_anew_among_many(api, proxy, proxied):
    def install(name, *manifests):
        (record,) = records(name, "default", manifests, [], 1)
        return api.create(record)

    old, *_ = [install(f"shop-{number}") for number in range(WORTH_A_LIST)]
    stop_the_cache(api, proxy)
    api.delete(old)
    marks = {"meta.helm.sh/release-name": "shop-0", "meta.helm.sh/release-namespace": "default"}
    api.create(objects.claim("default/data", metadata={"annotations": marks}))
    install("shop-0", objects.claim("default/data"))
    found = proxied.json("check", "helm", "uninstall", "--uninstall", "shop-0")
    assert found.findings(code="uninstall-destroys-data", name="data"), found.out


def test_a_refusal_loses_a_secret_that_the_cache_lacks(cluster, api, proxy, proxied):
    guarded = {"labels": {"guarded": "true"}}
    settings = api.create(objects.config_map("default/a", metadata=guarded))
    guard(cluster, api, "plumcake is too weak", refusing=settings)
    stop_the_cache(api, proxy)
    api.create(objects.secret("default/login", "plumcake"))
    changed = objects.config_map("a", metadata=guarded, data={"login": "login"})
    found = proxied("check", "manifests", "-f", "-", stdin=as_yaml(changed))
    assert "<redacted> is too weak" in found.text


def test_undo_finds_a_type_that_the_cache_and_discovery_lack(api, proxy, proxied):
    stop_discovery(proxy, proxied, has_widgets=False)
    stop_the_cache(api, proxy)
    scenes.install_crd(api)
    widget = apply(api, objects.widget("default/a", finalizers=[scenes.CLEANUP]))
    assert proxied("fix", "finalizers", "--yes", "--include-live", *HARMLESS, *AT_ONCE).code == 0
    assert api.finalizers(widget) == []
    assert (proxied("undo", "--yes").code, api.finalizers(widget)) == (0, [scenes.CLEANUP])
