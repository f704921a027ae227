import pytest

from kdoctor.model import redaction
from kdoctor.model.secret_values import SecretValues
from tests.lab import charts, objects


def redact(text, *known):
    with redaction.hiding(SecretValues(known, even_short=True)):
        return redaction.redact(text)


@pytest.mark.parametrize(
    "text",
    [
        "dial postgres://app:sesame@db:5432/shop failed",
        "redis://:open/sesame@#1@cache failed",
        "https://sesame@git.example/repo.git",
        'Post "https://hooks.example/services/T0/sesame?timeout=10s": EOF',
        "https://10.0.0.1/apis/acme.io/v1/widgets?token=sesame",
        "https://10.0.0.1/apis/acme.io/v1/sesame",
        "http://s3.example?X-Amz-Signature=sesame",
        'upstream timed out, request: "GET /reset/sesame?code=sesame HTTP/2.0", host: "a.example"',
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
        "client_secret: sesame123",
        "Authorization: sesame12345",
        "credentials=sesame",
        'password "sesame" is wrong',
        'auth token "sesame123" was rejected',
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
        "403 for https://10.0.0.1/apis/acme.io/v1/namespaces/shop/widgets. Forbidden",
        "bad status from https://10.0.0.1:443/apis/metrics.k8s.io/v1beta1: 404",
        'failed calling webhook "a.acme.io": failed to call webhook: Post "https://guard-hook.default.svc:443/...": context deadline exceeded',  # noqa: E501
        'spec.containers[0].image: Required value, spec.password: Invalid value: "string": x',
        'Unsupported value: "": supported values: "Always", "Never"',
        'Deployment.apps "webhook-server" is invalid: spec.replicas: Invalid value: -1: too low',
        "invalid bearer token, and Basic authentication is off",
        "failed to get token: x509: certificate signed by unknown authority",
        'User "system:serviceaccount:external-secret:reader1" cannot list',
        'secret "db-login-1" not found, and token "deploy-key-1" not found',
        "failed to get credentials: timeout, authorization: denied",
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


def test_a_variable_hides_no_namespace_or_api_group():
    env = {"TARGET": "payments", "GROUP": "acme.io", "OWN_NAMESPACE": "tenants", "PIN": "sesame"}
    pod = charts.with_env(objects.pod("ops/a"), **env)
    with redaction.hiding(SecretValues([pod])):
        text = redact("payments/a of acme.io in tenants: sesame", objects.widget("payments/a"))
    assert text == "payments/a of acme.io in tenants: <redacted>"


def test_a_denial_stays_whole():
    text = (
        'widgets.acme.io is forbidden: User "system:serviceaccount:ops:a" cannot list resource '
        '"widgets" in API group "acme.io" in the namespace "widgets"'
    )
    assert redact(text, charts.with_env(objects.pod("a"), A="widgets", B="acme.io")) == text
