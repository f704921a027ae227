"""Bad input, snapshots, `explain` and the configuration file, through the command."""

import pytest

from kdoctor.model.version import VERSION
from tests.conftest import ROOT

INCIDENTS = ROOT / "examples/incidents.json"


def assert_one_sentence(result, cause):
    assert (result.code, result.out) == (2, "")
    assert len(result.err.splitlines()) == 1
    assert cause in result.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check"], "kubeconfig"),
        (["check", "finalisers"], "did you mean 'finalizers'"),
        (["check", "--skip", "hlem"], "no check 'hlem'"),
        (["check", "helm", "--skip", "helm"], "both named and skipped"),
        (["check", "--stuck-after", "soon"], "--stuck-after: 'soon' is not a duration"),
        (["check", "--request-timeout", "-1"], "--request-timeout"),
        (["check", "--server", "https://me:pw@127.0.0.1"], "without a login"),
        (["check", "--cluster", "a", "--contexts", "b"], "cannot be used with --contexts"),
        (["check", "-n", ""], "not a namespace's name"),
        (["check", "--require-api", "apps"], "GROUP/VERSION"),
        (["check", "--target-version", "next"], "such as 1.35"),
        (["check", "--config", "absent.yaml"], "absent.yaml"),
        (["check", "--snapshot", "absent.json"], "No such file"),
        (["fix", "--yes", "--force"], "needs a selector"),
        (["explain", "apiservice-gone"], "did you mean"),
    ],
)
def test_bad_usage(offline, arguments, cause):
    assert_one_sentence(offline(*arguments), cause)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "damaged"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: b"\x00\xff\xfe" + data, "damaged"),
        (lambda data: b'{"kind": "List"}', "not a kdoctor snapshot"),
        (
            lambda data: data.replace(b'"metadata":{"name":"staging"', b'"metadata":{"name":7'),
            "damaged",
        ),
        (
            lambda data: data.replace(b'"kdoctorSnapshot":1', b'"kdoctorSnapshot":9'),
            "upgrade kdoctor",
        ),
    ],
)
def test_damaged_snapshot(offline, tmp_path, damage, cause):
    (tmp_path / "damaged.json").write_bytes(damage(INCIDENTS.read_bytes()))
    assert_one_sentence(offline("check", "--snapshot", "damaged.json"), cause)


@pytest.mark.parametrize(
    "file", [INCIDENTS, ROOT / "tests/samples/snapshot-format-1.json"], ids=lambda f: f.name
)
def test_saved_snapshot_shows_both_incidents(offline, file):
    found = offline.json("check", "--snapshot", file)
    assert found.code == 1
    assert [each["code"] for each in found.report["findings"]] == [
        "apiservice-version-dropped",
        *["finalizer-controller-gone"] * 3,
        "namespace-terminating",
        "crd-terminating",
    ]
    assert [each["resource"] for each in found.report["unread"]] == ["*.networking.antrea.io"]


@pytest.mark.parametrize(
    ("topic", "says"),
    [
        ([], "apiservices"),
        (["crds"], "crd-terminating"),
        (["apiservice-version-dropped"], "By hand: If other APIs work on the same Service"),
        (["finalizers.dynamodb.services.k8s.aws/Table"], "always risky"),
        (["machineinventory.elemental.cattle.io"], "otherwise routine"),
    ],
)
def test_explain_needs_no_cluster(offline, topic, says):
    result = offline("explain", *topic)
    assert (result.code, says in result.text) == (0, True)


def test_version(offline):
    assert offline("--version").out == f"kdoctor {VERSION}\n"
