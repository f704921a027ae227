"""What is said of a release or a command holds for the way in which it is really run."""

from functools import partial

import pytest
from msgspec import structs

from kdoctor.engine.examination import examine
from kdoctor.engine.reporting import report_on
from kdoctor.model.manifest import Manifest
from kdoctor.model.preflight import Deployment
from kdoctor.model.queries import Answer
from kdoctor.model.refs import Location
from tests.cases.runner import _CaseCluster, _options
from tests.lab import deployers
from tests.lab.fake_cluster import REGISTRY

FLUX = {"apiVersion": "helm.toolkit.fluxcd.io/v2"}
WITHOUT_HOOKS = FLUX | {"spec": {"uninstall": {"disableHooks": True}}}
SETTINGS = {"ConfigMap ops/a": None}
CLAIM = {"PersistentVolumeClaim ops/data": None}
UNINSTALL = {"program": "helm", "words": ["uninstall", "acme"], "releases": ["acme"]}


class WithDeleteHooks(_CaseCluster):
    def _release(self, record):
        return structs.replace(super()._release(record), delete_hooks=("cleanup",))


def examined(check, case, cluster=_CaseCluster, change=lambda each: each):
    source = cluster(case)
    options = _options(case, source)
    snapshot = source.open(structs.replace(options, change=change(options.change)))
    exam = examine(source, snapshot, REGISTRY, [check])
    assert not exam.gaps
    return exam


def only(code, check, *more, **named):
    (found,) = (e for e in examined(check, *more, **named).own([check]) if e.code == code)
    return found


@pytest.mark.parametrize(
    ("deployer", "deleting", "runs"),
    [
        ({}, UNINSTALL, True),
        ({}, UNINSTALL | {"no_hooks": True}, False),
        ({"HelmRelease ops/acme": FLUX}, None, True),
        (
            {"HelmRelease ops/acme": WITHOUT_HOOKS},
            None,
            False,
        ),
    ],
)
def test_delete_hooks_count_only_if_they_run(deployer, deleting, runs):
    cluster = SETTINGS | deployer | {"Release ops/acme": {"objects": SETTINGS}}
    case = {"cluster": cluster, "flags": {"uninstall": "acme", "deleting": deleting}}
    order = only("uninstall-order", "uninstall", case, WithDeleteHooks)
    said = [any("delete hooks" in e for e in each) for each in (order.evidence, order.fix.notes)]
    assert said == [runs, runs]


@pytest.mark.parametrize(("suspend", "command"), [(False, "flux "), (True, "helm uninstall")])
def test_flux_is_not_asked_to_retry_what_is_suspended(suspend, command):
    cluster = {
        "HelmRelease ops/acme": FLUX | {"spec": {"suspend": suspend}},
        "Release ops/acme": {"status": "pending-install", "objects": {}},
    }
    assert only("release-pending", "helm", {"cluster": cluster}).fix.command.startswith(command)


@pytest.mark.parametrize("is_ahead", [False, True])
def test_no_command_applies_a_charts_crds_over_a_newer_one(is_ahead):
    more = {"fields": {"size": {"type": "integer"}, "tier": {"type": "string"}}}
    shipped = {"CRD widgets.acme.io": more, "CRD gadgets.acme.io": None}
    cluster = {
        "CRD widgets.acme.io": None,
        "CRD gadgets.acme.io": more if is_ahead else None,
        "Release ops/acme": {"changed": 60, "objects": {}, "crds": shipped},
    }
    fix = only("release-crd-outdated", "helm", {"cluster": cluster}).fix
    assert (fix.command is None, "gadgets.acme.io" in fix.summary) == (is_ahead, is_ahead)


def test_deletions_that_get_no_dry_run_are_listed_as_untested():
    names = [f"a{number:02}" for number in range(22)]
    deleting = {"program": "kubectl", "words": []}
    deleting["objects"] = [["", "ConfigMap", "ops", each] for each in names]
    case = {"cluster": {f"ConfigMap ops/{e}": None for e in names}, "flags": {"deleting": deleting}}
    untested = examined("preflight", case).untested
    assert any("ConfigMap ops/a20, ConfigMap ops/a21" in each.message for each in untested)


def test_a_conflict_is_a_failure_after_which_helm_uninstalls():
    def undoing(change):
        command = structs.replace(change.command, undoes_a_failure=True, take_ownership=True)
        return structs.replace(change, command=command, replaces=("none",))

    conflict = 'Apply failed with 1 conflict: conflict with "kubectl": .data.a'
    case = {"cluster": SETTINGS | CLAIM, "manifests": SETTINGS | CLAIM}
    case |= {"helm": {"action": "install"}, "refused": {"ConfigMap ops/a": [409, conflict]}}
    assert only("manifest-destroys-data", "manifests", case, change=undoing).object.name == "data"


def test_a_deployer_that_renders_nothing_may_be_unread():
    class Forbidding(_CaseCluster):
        def _answer(self, query):
            is_hidden = getattr(query, "resource", "").startswith("helmreleases")
            return Answer(reason="forbidden") if is_hidden else super()._answer(query)

    own = Deployment(Manifest(deployers.helm_release(), Location("a.yaml", 1)))
    emptied = partial(structs.replace, deployments={"helmrelease/ops/acme": own})
    exam = examined("manifests", {"cluster": {"HelmRelease ops/acme": FLUX}}, Forbidding, emptied)
    assert "forbidden" in {each.reason for each in report_on(exam, []).unread}
