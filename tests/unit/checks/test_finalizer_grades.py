"""Which finalizers `--yes` may strip once their controller is gone."""

import pytest

from kdoctor.model.rules import KnownFinalizer
from tests.lab import objects
from tests.lab.fake_cluster import FakeCluster, deleted, report, with_uid
from tests.lab.scenes import CLEANUP


def grade(held, *surroundings, manager="manager", forbidden=(), **options):
    (finalizer,) = held["metadata"]["finalizers"]
    fields = {"f:metadata": {"f:finalizers": {f'v:"{finalizer}"': {}}}}
    held["metadata"]["managedFields"] = [{"manager": manager, "fieldsV1": fields}]
    cluster = FakeCluster(deleted(held), *surroundings, forbidden=forbidden)
    (finding,) = report(cluster, "finalizers", **options).findings
    assert finding.details["controller"] == "gone"
    return finding.fix.safety, " ".join(finding.fix.notes)


def widget(finalizer=CLEANUP, **more):
    return objects.widget("shop/a", finalizers=[finalizer], **more)


@pytest.mark.parametrize(
    "held",
    [
        widget,
        lambda: objects.config_map("shop/a", finalizers=[CLEANUP]),
        lambda: objects.manifest("v1", "Node", "a", finalizers=[CLEANUP]),
    ],
)
def test_only_a_known_cleanup_is_routine(held):
    assert grade(held())[0] == "risky"
    assert grade(held(), harmless=("acme.io/other",))[0] == "risky"
    assert grade(held(), harmless=(CLEANUP,))[0] == "routine"
    assert grade(held(), finalizers=(KnownFinalizer(CLEANUP, "bookkeeping"),))[0] == "routine"


@pytest.mark.parametrize("finalizer", [CLEANUP, "finalizer.managedresource.crossplane.io"])
def test_harmless_overrules_neither_the_catalogue_nor_the_configuration(finalizer):
    own = (KnownFinalizer(CLEANUP, "data-loss"),)
    safety, notes = grade(widget(finalizer), harmless=(finalizer,), finalizers=own)
    assert (safety, "--harmless does not overrule the catalogue" in notes) == ("risky", True)


@pytest.mark.parametrize(
    ("kind", "safety"),
    [
        *((each, "routine") for each in ("Widget", "widget.acme.io", "widgets", "*.acme.io")),
        *((each, "risky") for each in ("Gadget", "Widget.other.io", "Widget.acme", "acme.io")),
    ],
)
def test_an_entry_is_only_about_the_kinds_that_it_names(kind, safety):
    own = (KnownFinalizer(CLEANUP, "bookkeeping", kinds=("Thing", kind)),)
    assert grade(widget(), finalizers=own)[0] == safety


def test_explain_says_which_kinds_an_entry_is_about(offline):
    said = offline("explain", "sensor-controller").text
    assert "On: Sensor.argoproj.io" in said and "On any other kind it is unknown" in said


def test_on_other_kinds_the_next_entry_counts_and_then_the_flag():
    gadgets = KnownFinalizer(CLEANUP, "data-loss", kinds=("Gadget",))
    rest = KnownFinalizer("acme.io/*", "bookkeeping")
    assert grade(widget(), finalizers=(gadgets, rest))[0] == "routine"
    assert grade(widget(), finalizers=(gadgets,), harmless=(CLEANUP,))[0] == "routine"


@pytest.mark.parametrize(
    ("make", "finalizer", "manager", "surroundings", "is_guard"),
    [
        (objects.secret, CLEANUP, "kubectl-patch", [], True),
        (objects.secret, CLEANUP, "helm", [], True),
        (objects.secret, CLEANUP, "velero-server", [], True),
        (objects.secret, CLEANUP, "argocd-application-controller", [], True),
        (objects.secret, CLEANUP, "manager", [], False),
        (objects.secret, CLEANUP, "kubectl-patch", [objects.widget("a/a")], False),
        (objects.secret, "acme.io/do-not-delete", "manager", [objects.widget("a/a")], True),
        (objects.config_map, CLEANUP, "kubectl-edit", [], True),
        (objects.config_map, CLEANUP, "helm", [], False),
        (objects.config_map, "acme.io/do-not-delete", "helm", [], True),
    ],
)
def test_a_persons_guard_is_pointed_out(make, finalizer, manager, surroundings, is_guard):
    safety, notes = grade(make("shop/a", finalizers=[finalizer]), *surroundings, manager=manager)
    assert (safety, "looks like a guard" in notes) == ("risky", is_guard)


def test_an_owner_is_as_risky_as_its_dependents():
    owner = with_uid(deleted(widget()))
    below = objects.widget(
        "shop/b", "Gadget", "other.io/v1", finalizers=["other.io/x"], owners=[owner]
    )
    for harmless, safety in (((CLEANUP,), "risky"), ((CLEANUP, "other.io/x"), "routine")):
        found = report(FakeCluster(owner, below), "finalizers", harmless=harmless)
        assert found.findings[0].fix.safety == safety
