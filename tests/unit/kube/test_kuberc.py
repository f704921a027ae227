"""kubectl's policy for exec plugins. Each test has a home folder of its own."""

import os
from pathlib import Path

import pytest

from kdoctor.kube.login import log_in
from kdoctor.model.errors import KdoctorError
from tests.lab.login import SECRET, kubeconfig, write

API = "client.authentication.k8s.io/v1beta1"
PLUGIN = f"""#!/bin/sh
: > ran
echo '{{"apiVersion": "{API}", "kind": "ExecCredential", "status": {{"token": "t"}}}}'
"""
HEAD = "apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\n"
DENY = f"{HEAD}credentialPluginPolicy: DenyAll\n"
ONLY = f"{HEAD}credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist: "
# A kuberc, the kubeconfig's command, and kdoctor's refusal. HERE is the test's folder.
# kubectl 1.36.1 runs the plugin in just the same rows.
POLICIES = [
    ("", "plugin", ""),
    (f"---\n{HEAD}aliases: [{{name: g, command: get}}]\n---\n", "plugin", ""),
    (f"{HEAD}credentialPluginPolicy: AllowAll", "plugin", ""),
    (DENY, "plugin", "not allowed"),
    (
        f"apiVersion: kubectl.config.k8s.io/v9\nkind: Preference\n---\n{DENY}",
        "plugin",
        "not allowed",
    ),
    (ONLY + "[{command: other}, {command: plugin}]", "plugin", ""),
    (ONLY + "[{name: plugin}]", "plugin", ""),
    (ONLY + "[{command: HERE/bin/plugin}]", "plugin", ""),
    (ONLY + "[{command: plugin}]", "HERE/bin/plugin", ""),
    (ONLY + "[{command: plugin}]", "./bin/../bin/plugin", ""),
    (ONLY + "[{command: HERE/elsewhere/plugin}]", "elsewhere/plugin", ""),
    (ONLY + "[{command: plugin}]", "elsewhere/plugin", "not allowed"),
    (ONLY + "[{command: HERE/elsewhere/plugin}]", "plugin", "not allowed"),
    (ONLY + "[{command: link}]", "plugin", "not allowed"),
    (ONLY + "[{command: 'plug*'}]", "plugin", "not allowed"),
    (ONLY + "[{comand: plugin}]", "plugin", "not allowed"),
    (ONLY + "[]", "plugin", "not allowed"),
    (ONLY, "plugin", "need each other"),
    (f"{HEAD}credentialPluginAllowlist: [{{command: plugin}}]", "plugin", "need each other"),
    (f"{HEAD}credentialPluginPolicy: denyall", "plugin", "not a valid kuberc"),
]


@pytest.fixture(autouse=True)
def _home(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    for name in ("KUBERC", "KUBECTL_KUBERC"):
        monkeypatch.delenv(name, raising=False)
    for folder in ("bin", "elsewhere"):
        write(f"{folder}/plugin", PLUGIN).chmod(0o700)
    Path("bin/link").symlink_to("plugin")


def refusal(command="plugin"):
    """Empty if the plugin ran."""
    user = {"exec": {"apiVersion": API, "command": command, "interactiveMode": "Never"}}
    write(os.environ["KUBECONFIG"], kubeconfig({"server": "https://127.0.0.1:1"}, user))
    said = ""
    try:
        log_in(None, None, None)
    except KdoctorError as error:
        said = str(error)
    assert Path("ran").exists() != bool(said), said
    return said


@pytest.mark.parametrize(("kuberc", "command", "said"), POLICIES)
def test_a_plugin_runs_only_if_the_policy_allows_it(tmp_path, kuberc, command, said):
    write(".kube/kuberc", kuberc.replace("HERE", str(tmp_path)))
    found = refusal(command.replace("HERE", str(tmp_path)))
    assert (said in found) if said else not found


def test_without_a_kuberc_any_plugin_runs():
    assert not refusal()


@pytest.mark.parametrize(
    ("name", "value"), [("KUBERC", "off"), ("KUBECTL_KUBERC", "False"), ("KUBERC", "lenient")]
)
def test_the_environment_sets_the_default_file_aside(monkeypatch, name, value):
    write(".kube/kuberc", DENY)
    write("lenient", HEAD)
    monkeypatch.setenv(name, value)
    assert not refusal()


def test_a_named_file_must_exist_and_is_obeyed(monkeypatch):
    monkeypatch.setenv("KUBERC", "strict")
    assert refusal() == "the kuberc cannot be used: cannot read strict: No such file or directory"
    write("strict", DENY)
    assert refusal() == (
        "the exec plugin 'plugin' is not allowed by the credentialPluginPolicy in strict"
    )


@pytest.mark.parametrize("text", [f"{DENY}a: [{SECRET}", f"- {SECRET}", f"{ONLY}{SECRET}"])
def test_a_broken_kuberc_allows_nothing_and_is_not_quoted(text):
    write(".kube/kuberc", text)
    assert "kuberc" in (said := refusal())
    assert SECRET not in said


def test_a_login_without_a_plugin_does_not_read_the_kuberc():
    write(".kube/kuberc", "[")
    write(os.environ["KUBECONFIG"], kubeconfig({"server": "https://127.0.0.1:1"}, {"token": "t"}))
    assert log_in(None, None, None).context == "lab"
