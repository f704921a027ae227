import json

import pytest

from kdoctor.model import redaction
from kdoctor.model.secret_values import SecretValues
from tests.lab import charts, objects, scenes
from tests.lab import fault_proxy as faults
from tests.lab.backend import Backend
from tests.lab.waiting import until

LOGIN_URL = "amqp://app:sesame-url@queue.example:5672/sesame-path?key=sesame-query"


def redact(text, *known):
    with redaction.hiding(SecretValues(known, even_short=True)):
        return redaction.redact(text)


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


def test_step_reasons_are_redacted(cluster, api, kdoctor):
    widget = scenes.live_widget(api)
    widget = api.patch(widget, {"metadata": {"labels": {"guarded": "true"}}})
    assert kdoctor("fix", "--yes", "--include-live", "--stuck-after", "0s").code == 0
    guard(cluster, api, f"cannot reach {LOGIN_URL}", refusing=widget)
    undone = kdoctor.json("undo", "--yes")
    assert undone.steps("refused")[0]["reason"].endswith("amqp://<redacted>@queue.example:5672/...")


@pytest.mark.parametrize(
    "text",
    [
        "dial postgres://app:sesame@db:5432/shop failed",
        "redis://:open/sesame@#1@cache failed",
        "https://sesame@git.example/repo.git",
        'Post "https://hooks.example/services/T0/sesame?timeout=10s": EOF',
        "http://s3.example?X-Amz-Signature=sesame",
        "app:sesame@tcp(db:3306)/shop",
        "Authorization: Bearer sesame",
        "sent bearer sesame.123 to it",
        "Basic sesameQWxhZGRpbg==",
        "eyJhbGciOiJub25lIn0.sesame.c2ln expired",
        "-----BEGIN RSA PRIVATE KEY-----\nsesame\n-----END RSA PRIVATE KEY-----",
        "-----BEGIN PRIVATE KEY-----\nsesame",
        "ghp_" + "sesame" * 6,
        "host=db password=sesame sslmode=disable",
        "DB_PASSWORD='open sesame'",
        "Server=db;Pwd=sesame;",
        '{"client_secret": "open sesame"}',
        r'got "{\"apiKey\":\"sesame\"}"',
        "wrong password: sesame",
        "bad token: sesame-123 was sent",
        "map[password:sesame1 user:app]",
        "ran db --password sesame1",
        'spec.mode: Unsupported value: "sesame": supported values: "a"',
        'spec.keys[1]: Duplicate value: "sesame"',
        'spec.keys[1]: Duplicate value: map[string]interface {}{"key":"sesame"}',
        '[a: Duplicate value: {"key":"}: sesame"}, b: Required value]',
        'spec.args: Invalid value: ["--pin","sesame"]: field is immutable',
        'volumeMounts[0].name: Not found: "sesame"',
        'spec.a: Invalid value: "sesame": sesame does not start with x',
    ],
)
def test_credentials_and_rejected_values_go(text):
    assert "sesame" not in redact(text)
    assert redact(redact(text)) == redact(text)  # a snapshot is redacted again when it is read


@pytest.mark.parametrize(
    "text",
    [
        "bad status from https://10.0.0.1:443/apis/metrics.k8s.io/v1beta1: 404",
        'failed calling webhook "a.acme.io": failed to call webhook: Post "https://guard-hook.default.svc:443/...": context deadline exceeded',  # noqa: E501
        'spec.containers[0].image: Required value, spec.password: Invalid value: "string": x',
        'Unsupported value: "": supported values: "Always", "Never"',
        'Deployment.apps "webhook-server" is invalid: spec.replicas: Invalid value: -1: too low',
        "invalid bearer token, and Basic authentication is off",
        "failed to get token: x509: certificate signed by unknown authority",
        'User "system:serviceaccount:external-secret:reader1" cannot list',
        "no pull of nginx:1.27@sha256:0123456789abcdef",
        "Some content has finalizers remaining: acme.io/secret in 1 resource instances",
    ],
)
def test_what_explains_a_fault_stays(text):
    words = ["webhook", "guard-hook", "containers", "Always", "deadline", "certificate"]
    pod = charts.with_env(objects.pod("webhook-server"), **{word.upper(): word for word in words})
    assert redact(text, pod) == text


def test_only_the_dump_goes_from_a_list_of_errors():
    text = '[a: Duplicate value: {"k":"v"}, b: Invalid value: core.X{A:"v"}: is wrong]'
    assert redact(text) == "[a: Duplicate value: {...}, b: Invalid value: {...}: is wrong]"


def test_overlapping_values_go_whole():
    secret = {"kind": "Secret", "stringData": {"a": "open-sesame", "b": "sesame-seed"}}
    assert redact("bad: open-sesame-seed.", secret) == "bad: <redacted>."


@pytest.mark.parametrize(
    ("stored", "echoed"),
    [
        ({"data": {"a": "c2VzYW1l"}}, "sesame"),
        ({"data": {"a": "c2VzYW1l"}}, "c2VzYW1l"),
        ({"stringData": {"a": "sesame"}}, "c2VzYW1l"),
        ({"stringData": {"a": 'open\n"sesame"'}}, r"open\n\"sesame\""),
        ({"stringData": {"a": "pw"}}, "pw"),
        ({"stringData": {"name": "sesame"}}, "sesame"),
        ({"data": {"a": "Zmlyc3QKICBz\nZXNhbWUK"}}, "sesame"),
        ({"stringData": {"a": "<sesame>"}}, r"\u003csesame\u003e"),
        ({"stringData": {"a": "ses\x01ame"}}, r"ses\x01ame"),
        ({"stringData": {"a": 'ses"ame'}}, r"ses\\\"ame"),
        ({"stringData": {"a": "ses/ame"}}, "ses%2Fame"),
        ({"stringData": {"a": "sesame"}}, "[115 101 115 97 109 101]"),
    ],
)
def test_every_spelling_of_a_secrets_data(stored, echoed):
    assert redact(f"bad: {echoed}.", {"kind": "Secret", **stored}) == "bad: <redacted>."


def test_names_survive_a_variable_that_repeats_them():
    pod = charts.with_env(objects.pod("a", {"serviceAccountName": "runner"}), ACCOUNT="runner")
    assert redact('serviceaccount "runner" not found', pod) == 'serviceaccount "runner" not found'


def test_a_dumped_list_is_dropped():
    message = 'env: Invalid value: [{"name":"PIN","value":"q7z"}]: field is immutable'
    assert redact(message) == "env: Invalid value: {...}: field is immutable"
