import json
import shlex
import socket
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.conftest import AT_ONCE, HARMLESS, KDOCTOR, exit_code
from tests.lab import objects, scenes
from tests.lab.formats import HOSTILE, MARKUP, junit, sarif, valid


@pytest.mark.parametrize("output", ["json", "yaml"])
def test_check_why_fix_and_undo_follow_the_schema(api, kdoctor, output):
    scenes.stuck_widget(api)
    scenes.live_widget(api, "shop/live")

    def run(*arguments):
        return valid(yaml.safe_load(kdoctor(*arguments, "-o", output).out))

    def statuses(*arguments):
        return sorted(step["status"] for step in run(*arguments)["steps"])

    assert len(run("check")["findings"]) == 3
    assert run("why", "widget/a", "-n", "shop")["findings"]
    assert statuses("fix", "finalizers", "--dry-run", *HARMLESS) == ["planned", "withheld"]
    assert statuses("fix", "--yes", "--include-live", *HARMLESS, *AT_ONCE) == ["applied", "applied"]
    assert statuses("undo", "--yes") == ["applied", "irreversible"]


def test_manifest_findings_have_a_file_and_a_line(kdoctor):
    file = Path("my manifests/app.yaml")
    file.parent.mkdir()
    fine, rejected = objects.config_map("default/a"), objects.config_map("default/Not_A_Name")
    file.write_text(f"{json.dumps(fine)}\n---\n{json.dumps(rejected)}\n")

    def check(output):
        return kdoctor("check", "manifests", "-f", file.absolute().parent, "-o", output)

    (result,) = sarif(check("sarif"))["results"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20manifests/app.yaml"},
        "region": {"startLine": 3},
    }
    case = junit(check("junit")).find(".//testcase[failure]")
    assert (case.get("file"), case.get("line")) == (str(file.absolute()), "3")
    assert "app.yaml:3`" in check("markdown").out
    assert valid(check("json").report)["findings"][0]["location"]["line"] == 3


def test_printed_commands_hand_a_hostile_name_to_the_shell_as_one_word(api, kdoctor):
    def shell(command):
        path = f"{Path(KDOCTOR).parent}:{kdoctor.environment['PATH']}"
        environment = kdoctor.environment | {"PATH": path}
        return subprocess.run(["sh", "-c", command], env=environment, capture_output=True)

    def stuck(name):
        role = objects.cluster_role(name)
        role["metadata"]["finalizers"] = ["finalizers.s3.services.k8s.aws/Bucket"]
        api.create(role)
        path = f"{api.collection(role)}/{''.join(f'%{byte:02X}' for byte in name.encode())}"
        api.request("DELETE", path)
        return path

    path = stuck(HOSTILE)
    command = kdoctor.json("check", *AT_ONCE).finding(name=HOSTILE)["fix"]["command"]
    assert f"clusterrole/{HOSTILE}" in shlex.split(command)
    assert shell(f"{command} --yes").returncode == 0
    assert not api.find(path)

    path = stuck(MARKUP)
    lines = kdoctor("fix", "--yes", *AT_ONCE).out.splitlines()
    (command,) = [line for line in lines if "--force" in line]
    assert shell(command).returncode == 0
    assert not api.find(path)
    assert not Path("ran").exists()


def test_wait_ends_when_the_cluster_is_clean(api, kdoctor):
    needs = ("check", "requirements", "--require-crd", "widgets.acme.io")
    gave_up = kdoctor.json(*needs, "--wait", "3s")
    assert (gave_up.code, len(gave_up.alarms)) == (1, 1)

    terminal = kdoctor.at_terminal(*needs, "--wait", "100s")
    terminal.expect("Waiting for that to change")
    scenes.install_crd(api)
    assert exit_code(terminal) == 0
    assert "No problems found" in terminal.before


def test_wait_sits_out_a_server_that_is_down(cluster, kdoctor):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = cluster.write_kubeconfig("down", "x", f"https://127.0.0.1:{closed.getsockname()[1]}")
        found = kdoctor("check", "--kubeconfig", down, "--wait", "5s")
    assert (found.code, found.out) == (2, "")
    assert "Waiting for that to change" in found.err
