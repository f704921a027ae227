"""`.kdoctor.yaml`."""

import re
from datetime import date, timedelta
from pathlib import Path

import pytest

from kdoctor.files.config import Config, Require, read_config
from kdoctor.model.errors import KdoctorError
from kdoctor.model.rules import Ignore, KnownFinalizer
from tests.conftest import ROOT

FULL = """\
failOn: warning
stuckAfter: 1h30m
skip: [helm]
exclude: [secrets]
require: {crds: [widgets.example.com], apis: [example.com/v1]}
ignore:
  - {check: apiservices, name: "*.k8s.io", reason: déjà vu, until: 2027-01-31}
finalizers:
  - name: example.com/*
    risk: data-loss
    ifStripped: the disk stays
    onlyIf: example.com/wipe=true
    destructive: yes
    outOfSight: false
    runsAs: [wiper]
"""


def read(text, encoding="utf-8"):
    Path(".kdoctor.yaml").write_bytes(text.encode(encoding))
    return read_config(None)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_setting(encoding, newline):
    assert read(FULL.replace("\n", newline), encoding) == Config(
        fail_on="warning",
        stuck_after=timedelta(minutes=90),
        skip=("helm",),
        exclude=("secrets",),
        require=Require(("widgets.example.com",), ("example.com/v1",)),
        ignore=(Ignore("déjà vu", date(2027, 1, 31), check="apiservices", name="*.k8s.io"),),
        finalizers=(
            KnownFinalizer(
                "example.com/*",
                "data-loss",
                if_stripped="the disk stays",
                only_if="example.com/wipe=true",
                destructive=True,
                runs_as=("wiper",),
            ),
        ),
    )


def test_only_the_default_file_may_be_missing():
    assert read_config(None) == Config()
    with pytest.raises(KdoctorError, match=r"cannot read other\.yaml"):
        read_config(Path("other.yaml"))


def test_a_named_file_replaces_the_default_one():
    Path(".kdoctor.yaml").write_text("skip: [helm]")
    Path("other.json").write_text('{"stuckAfter": 90}')
    assert read_config(Path("other.json")) == Config(stuck_after=timedelta(seconds=90))


@pytest.mark.parametrize("text", ["", "# later\n", "---\n", "skip:\nrequire:\n  crds:\nfailOn: ~"])
def test_nothing_said_means_defaults(text):
    assert read(text) == Config()


@pytest.mark.parametrize("name", ["no", "123", "010", "1.10", "1e3", "2027-01-31", ".inf", "="])
def test_names_stay_as_they_are_written(name):
    assert read(f"ignore: [{{namespace: {name}, reason: r}}]").ignore[0].namespace == name


def test_rules_can_share_keys_through_an_anchor():
    config = read("ignore:\n- &a {name: a, reason: r}\n- {<<: *a, name: b}")
    assert config.ignore == (Ignore("r", name="a"), Ignore("r", name="b"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nfail_on: never", "2: fail_on is not a known key (did you mean 'failOn'?)"),
        ("FAILON: never", "1: FAILON is not a known key (did you mean 'failOn'?)"),
        ("require:\n  crd:", "2: require.crd is not a known key (did you mean 'crds'?)"),
        ("require: {x: y}", "1: require.x is not a known key (the keys here are crds, apis)"),
        ("ignore:\n- name: a\n  reson: r", "3: ignore[0].reson is not a known key (did you"),
        ('"a\\nb": c', "1: 'a\\nb' is not a known key"),
        ("skip: []\nskip: []", "2: skip is given twice"),
        ("ignore:\n- name: a\n  name: b", "3: ignore[0].name is given twice"),
        ("skip: []\n---\nexclude: []", "3: the configuration must be one document"),
        ("- helm", "1: the configuration must be a map"),
        ("skip: helm", "1: skip must be a list"),
        ("skip:\n- helm\n-\n", "3: skip[1] is empty"),
        ("failOn: [error]", "1: failOn must be a single value"),
        ("failOn: off", "1: failOn must be one of error, never, warning"),
        ("stuckAfter: 5 minutes", "1: stuckAfter must be a duration"),
        ("ignore:\n- name: a\n  until: 2027-02-30", "3: ignore[0].until must be a date"),
        ("ignore:\n- name: a\n  until: 01/02/2027", "3: ignore[0].until must be a date"),
        ("ignore:\n- {name: a, reason: r}\n- {name: , reason: r}", "3: ignore[1] needs one of"),
        ("ignore:\n- name: a", "2: ignore[0] needs a reason"),
        ("ignore:\n- {name: '', reason: r}", "2: ignore[0].name is empty"),
        ("ignore:\n- name: *.k8s.io", "2: not valid YAML: a value that starts with * needs quotes"),
        (
            "finalizers:\n- {name: a, risk: low}",
            "2: finalizers[0].risk must be one of bookkeeping,",
        ),
        ("require:\n  skip:", "2: require.skip is not a known key"),
        ("require: [a]", "1: require must be a map"),
        ("skip:\n- {a: b}", "2: skip[0] must be a single value"),
        ('{\n"skip": [],\n"failOn": "x"}', "3: failOn must be one of"),
        ("finalizers:\n- name: a", "2: finalizers[0] needs a risk"),
        (FULL.replace("yes", "maybe"), "13: finalizers[0].destructive must be true or false"),
        (FULL.replace("wipe=true", "wipe"), "12: finalizers[0].onlyIf must be written as"),
    ],
)
def test_mistakes_get_a_line_and_a_cause(text, message):
    with pytest.raises(KdoctorError) as caught:
        read(text)
    assert str(caught.value).startswith(f".kdoctor.yaml:{message}")


def test_the_reference_has_a_valid_example_and_every_key():
    page = (ROOT / "docs/reference/configuration.md").read_text()
    assert read(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1]).ignore
    for struct in (Config, Require, Ignore, KnownFinalizer):
        for key in struct.__struct_encode_fields__:
            assert re.search(rf"[`.]{key}[`.]", page), key
