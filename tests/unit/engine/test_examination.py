"""Links between findings, ignores, and the shape of the text."""

from datetime import date
from itertools import chain, product

import pytest

from kdoctor.model.report import Gate
from kdoctor.model.rules import Ignore, KnownFinalizer
from kdoctor.output.lines import laid_out
from kdoctor.output.text import report_lines
from kdoctor.output.why import why_lines
from kdoctor.repair.planning import make_plan
from kdoctor.repair.request import Request
from tests.lab import objects
from tests.lab.fake_cluster import (
    REGISTRY,
    FakeCluster,
    deleted,
    examined,
    operator,
    report,
    with_uid,
)
from tests.lab.scenes import CLEANUP


def stuck_namespace(widgets=1, *more, **age):
    namespace = deleted(objects.namespace("shop", spec={"finalizers": ["kubernetes"]}), **age)
    held = (
        deleted(objects.widget(f"shop/w{n}", finalizers=[CLEANUP]), **age) for n in range(widgets)
    )
    return FakeCluster(namespace, *held, *more)


def page(lines):
    return [margin + text for margin, text, _ in laid_out(list(lines), 80)]


def severities(found):
    return [(finding.object.kind, finding.severity) for finding in found.findings]


def test_symptom_is_as_severe_as_its_worst_cause():
    running = operator("brain", objects.rule(["acme.io"]))
    assert severities(report(stuck_namespace(seconds=1))) == [
        ("Widget", "error"),
        ("Namespace", "error"),
    ]
    assert severities(report(stuck_namespace(1, *running))) == [
        ("Widget", "warning"),
        ("Namespace", "warning"),
    ]
    assert severities(report(stuck_namespace(1, *running, seconds=1))) == [
        ("Widget", "info"),
        ("Namespace", "info"),
    ]


def test_overdue_namespace_with_no_cause_says_what_was_ruled_out():
    (finding,) = report(stuck_namespace(0)).findings
    assert (finding.severity, finding.fix.safety) == ("error", "routine")
    assert "ruled out" in finding.evidence[0]


def test_naming_a_check_reports_causes_but_not_symptoms():
    assert len(report(stuck_namespace(), "namespaces").findings) == 2
    assert severities(report(stuck_namespace(), "finalizers")) == [("Widget", "error")]


def test_skipping_the_cause_leaves_the_symptom_and_a_complete_report():
    found = report(stuck_namespace(), skip=("finalizers",))
    assert (severities(found), found.complete) == ([("Namespace", "error")], True)


def test_ids_are_unique_and_outlast_a_change_of_verdict():
    def ids(*more):
        widget = deleted(objects.widget("shop/a", finalizers=[CLEANUP, "acme.io/audit"]))
        return {finding.id for finding in report(FakeCluster(widget, *more)).findings}

    assert len(ids()) == 2
    assert ids() == ids(*operator("brain", objects.rule(["acme.io"])))


def test_ignoring_a_cause_neither_hides_its_symptom_nor_lets_it_be_fixed():
    rules = (Ignore(reason="vendor is on it", finalizer="acme.io/*", namespace="shop"),)
    found = report(stuck_namespace(seconds=1), ignore=rules)
    assert (severities(found), Gate().exit_code(found)) == ([("Namespace", "error")], 1)
    assert found.findings[0].caused_by == (found.ignored[0][0].id,)
    assert "Namespace shop" in " ".join(page(report_lines(found)))
    assert make_plan(examined(stuck_namespace(), ignore=rules), Request()) == []


@pytest.mark.parametrize(
    ("rule", "ignored"),
    [
        (Ignore(kind="Widget", until=date(2026, 1, 1)), 1),
        (Ignore(kind="Widget", until=date(2025, 12, 31)), 0),
        (Ignore(kind="Widget", name="other"), 0),
        (Ignore(check="finalizers", code="finalizer-*-gone", name="w?"), 1),
    ],
)
def test_every_key_must_match_until_the_last_day(rule, ignored):
    assert len(report(stuck_namespace(), ignore=(rule,)).ignored) == ignored


def test_users_catalogue_overrides_all_but_kubernetes_own_finalizers():
    claim = deleted(objects.claim("default/data", finalizers=["kubernetes.io/pvc-protection"]))
    for risk, safety in (("leaks-external", "risky"), ("bookkeeping", "routine")):
        found = report(
            stuck_namespace(1, claim), "finalizers", finalizers=(KnownFinalizer("*", risk),)
        )
        assert {f.object.kind: f.fix.safety for f in found.findings} == {
            "Widget": safety,
            "PersistentVolumeClaim": "manual",
        }


def test_5000_objects_behind_one_cause_fit_on_a_screen():
    hook = objects.webhook("guard.acme.io", objects.client_config("ops/guard"))
    found = report(stuck_namespace(5000, objects.webhook_configuration("acme", hook)))
    assert len(found.findings) == 5002
    for lines in (report_lines(found), why_lines(found.findings[-1].object, found)):
        text = page(lines)
        assert len(text) <= 30
        assert "and 4,997 more" in " ".join(" ".join(text).split())


@pytest.mark.parametrize("cycle", [False, True])
def test_long_chain_of_owners_gives_a_short_tree_that_reaches_the_root(cycle):
    links = [with_uid(deleted(objects.config_map("shop/c0", finalizers=["foregroundDeletion"])))]
    for number in range(1, 2000):
        link = objects.config_map(
            f"shop/c{number}", finalizers=["foregroundDeletion"], owners=links[-1:]
        )
        links.append(with_uid(deleted(link)))
    links[-1]["metadata"]["finalizers"].append(CLEANUP)
    if cycle:
        links[0]["metadata"]["ownerReferences"] = [objects.owner_reference(links[-1])]
    found = report(FakeCluster(*links))
    for lines in (report_lines(found), why_lines(found.findings[-1].object, found)):
        text = page(lines)
        assert len(text) < 90
        assert CLEANUP in " ".join(text)


def test_crd_whose_names_conflict():
    crd = objects.crd()
    crd["status"] = {
        "conditions": [{"type": "NamesAccepted", "status": "False", "reason": "KindConflict"}]
    }
    assert [(f.code, f.severity) for f in report(FakeCluster(crd)).findings] == [
        ("crd-names-conflict", "error")
    ]


def test_one_namespace_shows_a_dead_webhook_only_if_it_is_intercepted():
    selector = {"matchLabels": {"guarded": "yes"}}
    hook = objects.webhook(
        "a.acme.io", objects.client_config("ops/a"), [""], ["pods"], namespaceSelector=selector
    )
    guarded = objects.namespace("shop", metadata={"labels": selector["matchLabels"]})
    cluster = FakeCluster(
        guarded, objects.namespace("depot"), objects.webhook_configuration("a", hook)
    )
    assert [len(report(cluster, namespace=name).findings) for name in ("shop", "depot")] == [1, 0]


@pytest.mark.parametrize(
    ("middle", "unread", "safety"),
    [
        ("gadget", "gadgets.acme.io", "risky"),
        ("secret", "secrets", "risky"),
        (None, "secrets", "routine"),
    ],
)
def test_owner_is_risky_if_an_unread_type_may_lead_to_a_volume(middle, unread, safety):
    owner = with_uid(deleted(objects.widget("shop/a", finalizers=[CLEANUP])))
    links = {
        "gadget": with_uid(objects.widget("shop/g", "Gadget", owners=[owner])),
        "secret": with_uid(objects.secret("shop/s", owners=[owner])),
    }
    claim = objects.claim("shop/data", owners=[links[middle]] if middle else [])
    cluster = FakeCluster(owner, *links.values(), claim)
    found = report(cluster, "finalizers", exclude=(unread,), harmless=(CLEANUP,))
    assert found.findings[0].fix.safety == safety


def test_every_upstream_check_and_every_code_shown_by_why_exists():
    for check in REGISTRY.checks.values():
        assert set(check.upstream) <= REGISTRY.checks.keys()
        assert set(check.shown_by_why) <= check.codes.keys()


def test_a_read_that_one_check_can_do_without_is_a_gap_if_another_cannot():
    def gaps(*names):
        source = FakeCluster(objects.pod("shop/a"), forbidden=["pods"])
        return [each.resource for each in report(source, *names).unread]

    assert gaps("controllers") == []
    assert gaps("pods", "controllers") == gaps("controllers", "pods") == ["pods"]


def test_many_objects_with_causes_of_their_own_fit_on_a_few_screens():
    def claim(name):
        mount = {"volumes": [{"name": "a", "persistentVolumeClaim": {"claimName": name}}]}
        yield deleted(objects.claim(f"shop/{name}", finalizers=["kubernetes.io/pvc-protection"]))
        yield objects.pod(f"shop/{name}-user", {"nodeName": "a", **mount})

    names = map("".join, product("abcdef", repeat=3))
    found = report(FakeCluster(*chain.from_iterable(map(claim, names))))
    assert (len(found.findings), len(page(report_lines(found))) < 90) == (216, True)
