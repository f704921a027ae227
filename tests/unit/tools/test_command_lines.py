"""The reader of command lines, and its tables against the help of the real programs."""

import re
import subprocess
from functools import cache
from pathlib import Path

import pytest

from kdoctor.commands.preflight import read_command
from kdoctor.kube.login.kuberc import forbidding_file
from kdoctor.model.errors import KdoctorError
from kdoctor.model.selectors import parse_selector
from kdoctor.tools.helm import flags as helm
from kdoctor.tools.kubectl import flags as kubectl
from tests.conftest import ROOT
from tests.lab.tools import tools_dir

SECRET = "hunter2"
PROGRAMS = [
    *(("helm", major, each) for major in "34" for each in helm.GRAMMAR.subcommands),
    *(("kubectl", "4", each) for each in kubectl.GRAMMAR.subcommands),
]
GRAMMARS = {"helm": helm.GRAMMAR, "kubectl": kubectl.GRAMMAR}


@cache
def printed(program, major, *words):
    command = [tools_dir(helm=major) / program, *words]
    return subprocess.run(command, capture_output=True, text=True, env={"HOME": "/none"}).stdout


def real_flags(program, major, subcommand):
    """Each as its name, its short form, and whether it may take the next word."""
    text = printed(program, major, subcommand, "--help")
    if program == "helm":
        for short, name, kind in re.findall(r"(?m)^ +(?:(-\w), )?(--[\w-]+)( \S+)?  ", text):
            yield name, short, bool(kind) and "[=" not in kind
        return
    text += printed(program, major, "options")
    for short, name, default in re.findall(r"(?m)^ +(?:(-\w), )?(--[\w-]+)=(\S*):", text):
        # The help does not show that these three may stand alone.
        is_optional = name in ("--dry-run", "--cascade", "--validate")
        yield name, short, default not in ("true", "false") and not is_optional


@pytest.mark.parametrize(("program", "major", "subcommand"), PROGRAMS)
def test_every_real_flag_is_honoured_passed_over_or_refused(program, major, subcommand):
    table = {each.name: each for each in GRAMMARS[program].subcommands[subcommand]}
    real = list(real_flags(program, major, subcommand))
    assert len(real) > 20
    assert [(f.name, f.short, f.takes_value) for f in (table[each[0]] for each in real)] == real
    for flag in (table[each[0]] for each in real):
        words = [program, subcommand, flag.name, *(["0"] if flag.takes_value else []), "last"]
        if flag.name == "--kuberc":
            words[3] = "/dev/null"
        if flag.treatment == "refused":
            with pytest.raises(KdoctorError, match=f"cannot judge {flag.name}: .+"):
                read_command(words)
        else:
            assert read_command(words)[0].arguments == ("last",)


@pytest.mark.parametrize("program", GRAMMARS)
def test_what_is_honoured_is_used_and_the_manual_lists_the_rest(program):
    folder = ROOT / "kdoctor/tools" / program
    code = "".join(each.read_text() for each in folder.glob("*.py"))
    manual = (ROOT / "docs/reference/preflight.md").read_text()
    passed_on = {
        *helm.SETTINGS,
        *helm.FETCHING,
        *helm.VALUES,
        *helm.RENDERING,
        *helm.POST_RENDERING,
    }
    for flag in {each for those in GRAMMARS[program].subcommands.values() for each in those}:
        if flag.treatment == "honoured":
            assert f'"{flag.name}"' in code or flag.name in passed_on, flag
        elif flag.treatment == "refused":
            assert f"`{flag.name}`" in manual, flag


@pytest.mark.parametrize(
    "command",
    [
        "helm upgrade -i -n ops acme ./chart --set a=b",
        "/opt/bin/helm3 -nops upgrade acme --install=true ./chart --set=a=b",
        "helm --namespace=other --set a=b upgrade -in=ops --wait acme ./chart",
        "helm.exe upgrade --install=false -in ops --set a=b --dry-run -- acme ./chart",
    ],
)
def test_spellings_of_one_command(command):
    line, access = read_command(command.split())
    assert (line.subcommand, line.arguments) == ("upgrade", ("acme", "./chart"))
    assert (line.is_on("--install"), line.values("--set"), access.namespace) == (
        True,
        ["a=b"],
        "ops",
    )


def test_a_value_may_look_like_a_flag_or_a_subcommand():
    line, access = read_command(
        ["helm", "-n", "install", "del", "--description", "--no-hooks", "acme"]
    )
    assert (line.subcommand, access.namespace, line.has("--no-hooks")) == (
        "uninstall",
        "install",
        False,
    )


def test_helms_variables_are_the_defaults_of_its_flags(monkeypatch):
    for name, value in {"NAMESPACE": "a", "KUBECONTEXT": "b", "KUBEASGROUPS": "c,d"}.items():
        monkeypatch.setenv(f"HELM_{name}", value)
    _, access = read_command(["helm", "uninstall", "x", "-n", "ops"])
    assert (access.namespace, access.context, access.as_groups) == ("ops", "b", ("c", "d"))


def test_a_kuberc_gives_defaults(monkeypatch):
    options = "[{name: server-side, default: 'true'}, {name: field-manager, default: me}]"
    Path("kuberc").write_text(f"defaults: [{{command: apply, options: {options}}}]")
    monkeypatch.setenv("KUBERC", "kuberc")
    line, _ = read_command(["kubectl", "apply", "-f", "x", "--field-manager", "you"])
    assert (line.is_on("--server-side"), line.values("--field-manager")) == (True, ["you"])


def test_the_commands_own_kuberc_may_forbid_a_login_plugin():
    Path("kuberc").write_text("credentialPluginPolicy: DenyAll")
    read_command(["kubectl", "apply", "-f", "x", "--kuberc", "kuberc"])
    assert forbidding_file("plugin") == Path("kuberc")


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (
            ["helm", "install", f"--sett=a={SECRET}"],
            "flag --sett of `helm install` (did you mean '--set'?)",
        ),
        (["helm", "install", f"--set a={SECRET}"], "the flag --set of"),
        (["helm", "install", f"-p{SECRET}"], "the flag -p of"),
        (["helm", "uninstall", "--set", SECRET], "--set of `helm uninstall`"),
        (["helm", "install", "--set"], "--set of `helm install` needs a value"),
        (["helm", f"a={SECRET}"], "subcommands of helm: install, upgrade, uninstall."),
        (["helm", "install", "--timeout", "300"], "--timeout needs a unit"),
        (["helm", "rollback", "x"], "not `helm rollback`"),
        (["kubectl", "cordon", "node"], "not `kubectl cordon`"),
        (["gitops", "."], "not gitops"),
        ([f"helm install a ./b --set c={SECRET}"], "without quotes"),
        (["helmfile", "apply"], "not helmfile"),
        ([f"TOKEN={SECRET}", "helm"], "a helm or a kubectl command, as in"),
        ([], "a helm or a kubectl command"),
    ],
)
def test_errors_name_the_flag_and_never_a_value(words, says):
    with pytest.raises(KdoctorError) as raised:
        read_command(words)
    assert says in str(raised.value)
    assert SECRET not in str(raised.value)


def test_selectors():
    labels = {"app": "web", "a.io/tier": ""}
    fitting = ["", "app=web", "app == web,!x", "x!=y", "app in (db, web),a.io/tier", "a.io/tier="]
    others = ["app!=web", "x", "!app", "app notin (web,db)", "app=web,x=y"]
    assert [each for each in fitting + others if parse_selector(each).matches(labels)] == fitting
    with pytest.raises(KdoctorError, match="not a selector"):
        parse_selector("app in web")
