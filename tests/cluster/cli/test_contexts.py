"""`check --contexts`."""

import json
import socket
from pathlib import Path

import pytest
import yaml

from tests.conftest import Cli
from tests.lab import fault_proxy, objects, scenes
from tests.lab.formats import annotations, junit, metrics, sarif, valid
from tests.lab.login import script, write


@pytest.fixture
def fleet(cluster, proxy, offline):
    """kdoctor with several contexts, of which prod-us goes through the proxy."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        closed = f"https://127.0.0.1:{unused.getsockname()[1]}"
        via_proxy = yaml.safe_load(proxy.kubeconfig.read_text())["clusters"][0]["cluster"]
        direct = {"server": cluster.server, "certificate-authority-data": cluster.authority.bundle}
        admin = {"token": cluster.tokens["admin"]}
        plugin = {
            "apiVersion": "client.authentication.k8s.io/v1beta1",
            "command": str(script("login", "sys.exit(1)")),
        }
        contexts = {
            "prod-eu": (direct, admin),
            "prod-us": (via_proxy, admin),
            "team": (direct, {"token": cluster.tokens["limited"]}),
            "bad-address": (direct | {"server": closed}, admin),
            "bad-plugin": (direct, {"exec": plugin}),
            "bad-token": (direct, {"token": "expired"}),
        }
        config = {
            "clusters": [{"name": n, "cluster": c} for n, (c, _) in contexts.items()],
            "users": [{"name": n, "user": u} for n, (_, u) in contexts.items()],
            "contexts": [{"name": n, "context": {"cluster": n, "user": n}} for n in contexts],
        }
        yield Cli(offline.environment | {"KUBECONFIG": str(write("fleet", config))})


def by_context(result):
    return {each["cluster"]["context"]: valid(each) for each in result.report["reports"]}


def test_healthy_clusters_take_a_line_each(fleet):
    found = fleet.json("check", "--contexts", "prod-*", "--contexts", "prod-eu")
    assert (found.code, list(by_context(found))) == (0, ["prod-eu", "prod-us"])
    assert found.report.keys() == {"schemaVersion", "reports", "unreachable"}
    lines = fleet("check", "--contexts", "prod-*").out.splitlines()
    assert [line.partition(" (")[0] for line in lines] == [
        "Overview",
        "ok     prod-eu: no problems",
        "ok     prod-us: no problems",
        "",
        "2 contexts: 2 with no problems.",
    ]


def test_each_context_logs_in_and_fails_by_itself(fleet):
    found = fleet.json("check", "--contexts", "*")
    completeness = {name: each["complete"] for name, each in by_context(found).items()}
    assert (found.code, completeness) == (3, {"prod-eu": True, "prod-us": True, "team": False})
    why = {each["context"]: each["message"] for each in found.report["unreachable"]}
    assert why.keys() == {"bad-address", "bad-plugin", "bad-token"}
    assert "Cannot reach" in why["bad-address"]
    assert "exec plugin" in why["bad-plugin"]
    assert "rejected your credentials" in why["bad-token"]


def test_a_cluster_that_hangs_does_not_hold_up_the_next(fleet, proxy):
    proxy.inject(fault_proxy.hang, "/version")
    found = fleet.json("check", "--contexts", "prod-*", "--request-timeout", "3s")
    assert (found.code, list(by_context(found))) == (3, ["prod-eu"])


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["--contexts", "team", "--allow-incomplete"], 0),
        (["--contexts", "bad-token", "--allow-incomplete"], 3),
        (["--contexts", "prod-eu", "--contexts", "prd-*"], 3),
        (["--contexts", "prd-*"], 2),
        (["--contexts", "*", "--request-timeout", "soon"], 2),
        (["--contexts", "*", "--context", "team"], 2),
        (["--contexts", "*", "--snapshot", "cluster.json"], 2),
        (["--contexts", "*", "-f", "missing.yaml"], 2),
    ],
)
def test_exit_codes(fleet, flags, code):
    assert fleet("check", "apiservices", *flags).code == code


def test_findings_win_and_every_format_names_their_context(api, fleet):
    scenes.stuck_widget(api)

    def check(output):
        globs = ("--contexts", "prod-*", "--contexts", "bad-token")
        found = fleet("check", "finalizers", *globs, "-o", output, COLUMNS="80")
        assert found.code == 1
        return found

    for name, report in by_context(check("json")).items():
        assert report["findings"][0]["fix"]["command"].endswith(f"--context {name}")
    text = check("text").out
    assert "Next: kdoctor fix finalizers --context prod-us" in text
    assert text.splitlines()[-2:] == [
        "3 contexts: 2 with errors, 1 not checked.",
        "Next: kdoctor fix finalizers --context prod-eu",
    ]
    assert max(map(len, text.splitlines())) <= 80
    assert "| ERROR | prod-us | 1 error" in check("markdown").out
    totals = junit(check("junit")).attrib
    assert (totals["failures"], totals["errors"]) == ("2", "1")
    results = sarif(check("sarif"))["results"]
    assert len({each["partialFingerprints"]["primaryLocationLineHash"] for each in results}) == 2
    said = [message[:20] for _, _, message in annotations(check("github").out)]
    assert said == ["In prod-eu: Widget s", "In prod-us: Widget s", "Not read: context ba"]
    samples = metrics(check("prometheus").out)
    assert [samples["kdoctor_complete", each] for each in ("prod-eu", "bad-token")] == [1, 0]


def test_one_baseline_and_one_standard_input_serve_all(api, fleet):
    scenes.stuck_widget(api)
    check = ("check", "--contexts", "prod-*")
    Path("baseline.json").write_text(fleet.json(*check).out)
    check += ("--baseline", "baseline.json")
    assert fleet(*check).code == 0
    homeless = json.dumps(objects.config_map("missing/settings"))
    found = fleet.json(*check, "-f", "-", stdin=homeless)
    codes = [[f["code"] for f in each["findings"]] for each in found.report["reports"]]
    assert (found.code, codes) == (1, [["manifest-namespace-missing"]] * 2)
