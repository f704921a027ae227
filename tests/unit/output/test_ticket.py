"""`-o markdown` with `--target-version`."""

from dataclasses import replace

import pytest

from kdoctor.model.findings import Due, Fix, LinkedFinding, Passed, Question, Unread, Untested
from kdoctor.model.refs import ObjectRef
from kdoctor.model.report import Fleet, Gate, Report
from kdoctor.model.rules import Ignore
from kdoctor.model.snapshot import Cluster
from kdoctor.output.markdown import as_markdown, fleet_as_markdown
from tests.lab import fake_cluster, objects
from tests.lab.formats import HOSTILE
from tests.unit.output.test_formats import markdown_tokens


def question(topic, passed=(), unread=(), untested=()):
    return Question(
        topic=topic,
        text=f"What of the {topic}?",
        codes=frozenset([topic]),
        passed=passed,
        unread=unread,
        untested=untested,
        lacked=frozenset(),
    )


def finding(code, name, severity="error", schedule=(), **more):
    return LinkedFinding(
        **{"message": f"{name} is in the way.", "fix": Fix.manual(f"Mend {name}")} | more,
        code=code,
        severity=severity,
        object=ObjectRef("", "Node", None, name),
        check="upgrade",
        id=name,
        schedule=schedule,
    )


def report(*findings, context="prod", **more):
    fields = {"questions": (question("addons"), question("nodes")), "target_minor": 35} | more
    return Report(cluster=Cluster(context, "https://a", "v1.33.2"), findings=findings, **fields)


def lines(of, start="", gate=Gate(), verbose=False):  # noqa: B008
    page = as_markdown(of, verbose, gate)
    return [each for each in page.splitlines() if each and each.startswith(start)]


@pytest.mark.parametrize(
    ("of", "gate", "decision"),
    [
        (report(), Gate(), "go"),
        (report(finding("nodes", "a", "warning")), Gate(), "go"),
        (report(finding("nodes", "a", "warning")), Gate("warning"), "no-go"),
        (report(finding("nodes", "a")), Gate("never"), "no-go"),
        (report(finding("of-another-check", "a")), Gate(), "no-go"),
        (report(unread=(Unread("pods", "timeout"),)), Gate(allow_incomplete=True), "no-go"),
    ],
)
def test_it_opens_with_the_decision(of, gate, decision):
    assert lines(of, gate=gate)[0] == f"## kdoctor: {decision} for the upgrade to 1.35"


def test_the_work_has_repairs_first_and_then_the_add_ons_of_each_version():
    ladder = (Due(34, "Upgrade it to 2.0"), Due(35, "Upgrade it to 3.0"))
    of = report(
        finding("nodes", "late", schedule=(Due(35),)),
        finding("nodes", "overdue", schedule=(Due(30),)),
        finding("nodes", "now"),
        finding("nodes", "aside", "info"),
        finding("addons", "mesh", "warning", ladder),
        finding("of-another-check", "cause"),
        finding("of-another-check", "symptom", symptom=True, caused_by=("cause",), fix=None),
    )
    assert lines(of, ("####", "- [ ]")) == [
        "#### Before you start",
        "- [ ] **Required.** Node cause: Mend cause.",
        "#### From 1.33 to 1.34",
        "- [ ] **Advised.** Node mesh: Upgrade it to 2.0.",
        "- [ ] **Required.** Node overdue: Mend overdue.",
        "- [ ] **Required.** Node now: Mend now.",
        "- [ ] Upgrade the control plane to 1.34, and then the nodes.",
        "#### From 1.34 to 1.35",
        "- [ ] **Advised.** Node mesh: Upgrade it to 3.0.",
        "- [ ] **Required.** Node late: Mend late.",
        "- [ ] Upgrade the control plane to 1.35, and then the nodes.",
    ]


def test_what_needs_the_new_control_plane_comes_after_it():
    late = finding("addons", "scaler", schedule=(Due(35, "Upgrade it", is_after=True),))
    assert lines(report(late), ("- [ ]", "  - "))[1:] == [
        "- [ ] Upgrade the control plane to 1.35.",
        "- [ ] **Required.** Node scaler: Upgrade it.",
        "  - Why: scaler is in the way.",
        "- [ ] Upgrade the nodes to 1.35.",
    ]


def test_each_no_go_has_work_that_would_end_it():
    symptom = finding("of-another-check", "a", symptom=True, caused_by=("ignored",))
    assert "Mend a" in lines(report(symptom), "- [ ]")[0]
    assert "not read" in lines(report(unread=(Unread("pods", "timeout"),)), "- [ ]")[0]


def test_a_long_ticket_keeps_what_is_required_and_what_was_not_tested():
    many = [finding("nodes", f"n{number}", "warning") for number in range(3000)]
    gap = Untested(None, "forbidden", "the runtime.")
    of = report(*many, finding("nodes", "last"), questions=(question("nodes", untested=(gap,)),))
    page = "\n".join(lines(of))
    assert len(page) < 10_000
    assert all(e in page for e in ("Mend last", "| not tested |", "2,981 more tasks"))
    assert len(lines(of, "| warning", verbose=True)) == 3000


def test_only_a_question_with_nothing_open_has_passed():
    passed, gap = (Passed("Fine."),), Untested(None, "forbidden", "the rest.")
    questions = (
        question("whole", passed),
        question("empty"),
        question("partial", passed, untested=(gap,)),
        question("unread", passed, unread=(Unread("pods", "timeout"),)),
        question("silenced", passed),
        question("noted"),
    )
    ignored = ((finding("silenced", "a"), Ignore(reason="known")),)
    of = report(finding("noted", "b", "info"), questions=questions, ignored=ignored)
    assert lines(of)[1] == (
        "No problems found. Not tested in full: partial, unread. "
        "The decision leaves out 1 ignored finding."
    )
    assert lines(of, "Result") == [
        "Result: passed.",
        "Result: nothing to test.",
        "Result: 1 not tested.",
        "Result: 1 not read.",
        "Result: 1 ignored.",
        "Result: 1 info.",
    ]


def test_a_question_owns_up_to_what_it_could_not_read():
    source = fake_cluster.FakeCluster(objects.manifest("v1", "Node", "a"), forbidden=["nodes"])
    found = fake_cluster.report(source, "upgrade", target_minor=35)
    nodes = next(each for each in found.questions if each.topic == "nodes")
    assert ([each.resource for each in nodes.unread], nodes.passed) == (["nodes"], ())


def test_one_namespace_gets_no_go_for_the_cluster():
    source = fake_cluster.FakeCluster(objects.config_map("shop/a"))
    found = fake_cluster.report(source, "upgrade", target_minor=35, namespace="shop")
    assert "for the upgrade" not in lines(found)[0]


def test_a_skipped_check_gives_no_all_clear_for_the_target():
    source = fake_cluster.FakeCluster(objects.config_map("shop/a"))
    found = fake_cluster.report(source, target_minor=35, skip=("upgrade",))
    assert "but the upgrade to 1.35 was not judged" in lines(found)[0]
    assert not fake_cluster.report(source, target_minor=35, skip=("webhooks",)).caveat


def test_several_contexts_make_a_matrix():
    fine = report(context="a", questions=(question("addons", (Passed("Fine."),)),))
    crashed = replace(
        report(context="c"), questions=(), unread=(Unread("check:upgrade", "crashed"),)
    )
    fleet = Fleet((fine, report(finding("nodes", "n"), context="b"), crashed), {"d": "No answer."})
    assert fleet_as_markdown(fleet, False, Gate()).splitlines()[:10] == [
        "# kdoctor: no-go for 3 of 4 contexts, for the upgrade to 1.35",
        "",
        "| context | decision | version | addons | nodes | other checks |",
        "| --- | --- | --- | --- | --- | --- |",
        "| b | no-go | v1.33.2 | nothing to test | 1 error | nothing found |",
        "| c | no-go | v1.33.2 | not checked | not checked | incomplete |",
        "| d | no-go |  | not checked | not checked | not checked |",
        "| a | go | v1.33.2 | passed | not checked | nothing found |",
        "",
        "- d was not checked: No answer.",
    ]


def test_hostile_text_makes_no_markdown():
    def kinds(text):
        fix = Fix.manual(text, text, (text,))
        found = finding(
            "a", text, message=text, evidence=(text,), fix=fix, schedule=(Due(35, text),)
        )
        asked = question(
            "a", (Passed(text, ((text, text),)),), untested=(Untested(None, "", text),)
        )
        fleet = Fleet((report(found, context=text, questions=(asked,)),), {f"{text}x": text})
        return [each.type for each in markdown_tokens(fleet_as_markdown(fleet, True, Gate()))]

    assert kinds(f"{HOSTILE} | a \\| b `|` <b>") == kinds("harmless")
