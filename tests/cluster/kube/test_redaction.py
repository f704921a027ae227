import json
from pathlib import Path

from tests.conftest import AT_ONCE, HARMLESS
from tests.lab import charts, objects, scenes
from tests.lab import fault_proxy as faults
from tests.lab.backend import Backend
from tests.lab.waiting import until

LOGIN_URL = "amqp://app:sesame-url@queue.example:5672/sesame-path?key=sesame-query"


def guard(cluster, api, denial, refusing):
    backend = cluster.cleanup.enter_context(Backend(cluster, "default/guard"))
    backend.denial = denial
    selector = {"matchLabels": refusing["metadata"]["labels"]}
    webhook = objects.webhook("guard.acme.io", backend.config, ["*"], objectSelector=selector)
    scenes.install_webhooks(api, "guard", webhook, refusing=refusing)


def test_no_refusal_echoes_a_secret(cluster, api, kdoctor):
    backend = cluster.cleanup.enter_context(Backend(cluster, "default/guard"))
    backend.denial = "the password sesame-weak is too weak"
    guarded = {"labels": {"guarded": "true"}}
    selector = {"matchLabels": guarded["labels"]}
    webhook = objects.webhook("guard.acme.io", backend.config, [""], objectSelector=selector)
    login = api.create(objects.secret("default/login", metadata=guarded))
    scenes.install_webhooks(api, "guard", webhook, refusing=login)
    for make in (objects.pod, charts.job):
        api.create(charts.with_env(make("default/a"), OLD="sesame-old", PIN="q7z"))

    dsn = {"type": "object", "properties": {"dsn": {"type": "string", "format": "uuid"}}}
    scenes.install_crd(api, schema=dsn)
    api.collection(objects.widget("a"))

    text = charts.as_yaml(
        objects.widget("a", dsn='db://me:"sesame"@db'),
        objects.secret("login", "sesame-weak", metadata=guarded),
        objects.secret("number", 80417731),
        objects.secret("nested", {"inner": "sesame-nested"}),
        objects.manifest("v1", "Secret", "not-base64", data={"password": "sesame!"}),
        charts.with_env(objects.deployment("number"), PIN=80417731),
        charts.with_env(objects.pod("a"), NEW="sesame-new", PIN="q8z"),
        charts.with_env(charts.job("a"), NEW="sesame-new", PIN="q8z"),
    )
    found = kdoctor.json("check", "manifests", "-f", "-", stdin=text)
    assert len(found.findings(code="manifest-rejected")) == 8
    assert "the password <redacted> is too weak" in found.finding(name="login")["evidence"][0]
    for secret in ("sesame", "c2VzYW1l", "80417731", "q7z", "q8z"):
        assert secret not in found.text


def test_refusals_lose_the_values_of_other_manifests_and_of_the_stored_object(
    cluster, api, kdoctor
):
    guarded = {"labels": {"guarded": "true"}}
    stored = charts.with_env(objects.deployment("default/app"), OLD="sesame-stored")
    stored["metadata"] |= guarded
    denial = f"saw sesame-line, sesame-env and sesame-stored at {LOGIN_URL}"
    guard(cluster, api, denial, refusing=api.create(stored))

    updated = objects.deployment("app")
    updated["metadata"] |= guarded
    text = charts.as_yaml(
        updated,
        objects.secret("file", "[login]\n  sesame-line\nlast"),
        charts.with_env(objects.deployment("other"), KEY="sesame-env", ROLE="webhook"),
        objects.pod("enum", {"restartPolicy": "sesame-enum"}),
    )
    found = kdoctor.json("check", "manifests", "-f", "-", stdin=text)
    assert "sesame" not in found.text
    assert "rejected by webhook guard.acme.io" in found.finding(name="app")["message"]
    assert (
        'spec.restartPolicy: Unsupported value: <redacted>: supported values: "Always"'
        in found.finding(name="enum")["evidence"][0]
    )


def test_no_credential_reaches_a_snapshot(cluster, api, proxy, proxied, tmp_path):
    backend = cluster.cleanup.enter_context(Backend(cluster, "default/stats", ["stats.acme.io"]))
    scenes.register_api(api, "stats.acme.io", backend.config, "Passed")
    until(lambda: api.find("/apis/stats.acme.io/v1"))
    condition = {"type": "Ready", "status": "False", "message": f"condition {LOGIN_URL}"}
    api.create(objects.manifest("v1", "Node", "a", status={"conditions": [condition]}))
    api.delete(api.create(objects.pod("default/a", {"nodeName": "a"})))
    proxy.inject(faults.plain_json, "/apis?")
    for name, path in [
        ("discovery", "/apis/batch/v1"),
        ("list", "/api/v1/configmaps"),
        ("probe", "/apis/stats.acme.io/v1"),
    ]:
        refusal = {"kind": "Status", "message": f"{name} {LOGIN_URL}"}
        proxy.inject(faults.page(500, json.dumps(refusal).encode()), path)

    proxied("snapshot", "saved.json")
    saved = (tmp_path / "saved.json").read_text()
    assert "sesame" not in saved
    for name in ("condition", "discovery", "list", "probe"):
        assert f"{name} amqp://<redacted>@queue.example:5672/..." in saved


def test_no_credential_reaches_a_step_or_a_journal(cluster, api, kdoctor, tmp_path):
    widget = scenes.live_widget(api)
    widget = api.patch(widget, {"metadata": {"labels": {"guarded": "true"}}})
    assert kdoctor("fix", "--yes", "--include-live", "--stuck-after", "0s", *HARMLESS).code == 0
    guard(cluster, api, f"cannot reach {LOGIN_URL}", refusing=widget)
    undone = kdoctor.json("undo", "--yes")
    assert undone.steps("refused")[0]["reason"].endswith("amqp://<redacted>@queue.example:5672/...")
    journals = [path.read_text() for path in tmp_path.glob("state/runs/*/journal.jsonl")]
    assert journals
    assert "sesame" not in undone.text + "".join(journals)


def test_events_lose_the_secret_values_of_their_object(api, kdoctor):
    scenes.install_operator(api)
    widget = scenes.stuck_widget(api, spec={"adminPassword": "Zq81plumcake"})
    scenes.warn(api, widget, "cannot delete: login Zq81plumcake was refused")
    assert "login <redacted> was refused" in kdoctor("check", *AT_ONCE).text
    kdoctor("snapshot", "saved.json")
    assert "plumcake" not in Path("saved.json").read_text()
