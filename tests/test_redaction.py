import pytest

from kdoctor.kube.redaction import redact
from tests.lab import charts, objects, scenes
from tests.lab.backend import Backend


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


@pytest.mark.parametrize(
    ("stored", "echoed"),
    [
        ({"data": {"a": "c2VzYW1l"}}, "sesame"),
        ({"data": {"a": "c2VzYW1l"}}, "c2VzYW1l"),
        ({"stringData": {"a": "sesame"}}, "c2VzYW1l"),
        ({"stringData": {"a": 'open\n"sesame"'}}, r"open\n\"sesame\""),
        ({"stringData": {"a": "pw"}}, "pw"),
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
