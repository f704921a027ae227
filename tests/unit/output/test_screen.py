"""Text at 80 by 24, however much there is to say."""

from dataclasses import replace

import pytest

from kdoctor.engine.commands import next_command
from kdoctor.model.findings import Advice, Fix, LinkedFinding, Unread, Untested
from kdoctor.model.options import Options
from kdoctor.model.plan import Step
from kdoctor.model.refs import ObjectRef
from kdoctor.model.report import Fleet, Gate, Report
from kdoctor.model.snapshot import Cluster
from kdoctor.output.fleet import fleet_lines
from kdoctor.output.lines import as_plain_text, laid_out
from kdoctor.output.markdown import as_markdown
from kdoctor.output.runs import fix_lines, undo_lines
from kdoctor.output.steps import Transcript
from kdoctor.output.text import report_lines
from kdoctor.output.why import why_lines
from tests.lab.screen import last_screen, rows

LAB = Cluster("lab", "https://lab", "v1.34.0")
QUOTE = f'its log says "{"failed to reconcile: " * 12}the bucket is not empty"'


def finding(number, name="a", severity="error", cause="its Service is gone", **more):
    ref = ObjectRef("acme.io", "Widget", "shop", f"{name}-{number}")
    given = {
        "code": f"code-{number}",
        "message": f"{ref} has been terminating for 5m: {cause}.",
        "evidence": tuple(f"observation {number}.{each} {QUOTE[:200]}" for each in range(25)),
        "details": {"cause": cause},
        "advice": (Advice("Look", f"kubectl describe widget/{ref.name}"),),
    }
    return LinkedFinding(severity=severity, object=ref, check="c", id=str(number), **given | more)


def report(*findings, cluster=LAB, **more):
    command = next_command(Options(), findings)
    return Report(cluster=cluster, findings=findings, next_command=command, **more)


def on_a_terminal(lines):
    return "".join(f"{margin}{text}\n" for margin, text, _ in laid_out(list(lines), 80))


@pytest.mark.parametrize("printed", [on_a_terminal, as_plain_text])
@pytest.mark.parametrize("name", ["a", "n" * 250, "名" * 100], ids=["short", "long", "wide"])
@pytest.mark.parametrize("number", [1, 5, 500])
def test_the_widest_harm_and_its_cause_are_on_the_last_screen(number, name, printed):
    widest = finding(number, name, cause=QUOTE, harm="pods")
    found = report(
        *(finding(each, name) for each in range(1, number)),
        widest,
        cluster=Cluster(name, "https://lab", "v1.34.0"),
    )
    for lines in (report_lines(found), report_lines(found, True), why_lines(widest.object, found)):
        text = printed(lines)
        _, title, summary = last_screen(text).partition("Summary for")
        assert title
        assert 'bucket is not empty"' in summary.split("ERROR")[1]
        assert text.endswith(f"Next: {widest.advice[0].command}\n")
        folded = summary.partition("And ")[2].partition(" more error")[0]
        assert summary.count("ERROR") + int(folded or 0) == number


def test_a_cause_is_as_wide_as_its_symptoms_and_errors_come_before_warnings():
    found = report(
        finding(1, severity="warning", harm="pods"),
        finding(2),
        finding(3, harm="namespaces"),
        finding(4),
        finding(5, harm="pods", caused_by=("4",)),
    )
    summary = as_plain_text(report_lines(found)).partition("Summary")[2].splitlines()
    assert [line.partition("shop/a-")[2][0] for line in summary[1:5]] == list("4321")
    assert summary[1].startswith("ERROR Pods cannot start: ")
    assert summary[1].endswith("Blocks Widget shop/a-5.")
    assert found.next_command.endswith("a-4")


def test_many_of_one_kind_leave_room_for_another():
    many = [finding(n, code="one", details={"service": n}, harm="namespaces") for n in range(40)]
    assert "shop/a-99 " in last_screen(on_a_terminal(report_lines(report(*many, finding(99)))))


def test_a_small_report_says_it_once():
    text = on_a_terminal(report_lines(report(finding(1, evidence=()))))
    assert text.count("its Service is gone") == 1


def test_a_harmless_change_takes_ten_lines_and_verbose_has_it_all():
    hooks = [ObjectRef("", "ValidatingWebhookConfiguration", None, f"hook-{n}") for n in range(9)]
    found = report(
        *(finding(each, severity="info", cause=QUOTE) for each in range(12)),
        *(finding(n, severity="warning", code="stale", minor=True) for n in range(20, 30)),
        untested=(
            *(
                Untested(each, "untested", f"{each.name} is not reached", minor=True)
                for each in hooks
            ),
            *(Untested(None, "forbidden", f"question {n} {QUOTE}") for n in range(4)),
        ),
        examined=("3 manifests",),
        is_of_a_change=True,
    )
    text = on_a_terminal(report_lines(found))
    assert len(rows(text)) <= 10
    assert "(+9 like it)" in " ".join(text.split())
    for whole in (as_plain_text(report_lines(found, True)), as_markdown(found, True, Gate())):
        assert all(line in whole for each in found.findings for line in each.evidence)
        assert all(each.message in whole for each in found.untested)


def test_gaps_take_a_row_each_and_commands_stay_whole():
    command = "kubectl logs pod/acme-operator-5d8c7b9f6-x2x7k -c manager --previous -n operators"
    found = report(
        unread=tuple(Unread(f"type-{n}.acme.io", "forbidden") for n in range(30)),
        untested=(
            Untested(None, "x", QUOTE),
            Untested(
                None, "x", f"the logs (you lack the right; see `{command}`).", command=command
            ),
        ),
        old_causes=(Advice("The cause is in the baseline. To fix it:", command),),
    )
    lines = on_a_terminal(report_lines(found)).splitlines()[3:-1]
    assert lines[0].endswith("+29 (forbidden). `kdoctor rbac` prints the role.")
    assert [line.endswith(command) for line in lines] == [False, True, False, False, True]
    assert "you lack the right" in lines[1]


def test_a_quote_in_a_gap_is_never_set_out_as_a_command():
    found = report(untested=(Untested(None, "x", "the webhook says: kubectl delete ns shop"),))
    assert "\n  kubectl" not in as_plain_text(report_lines(found))


@pytest.mark.parametrize("reason", ["server-error", "crashed", "unauthorized", "unrendered"])
def test_only_the_first_instructions_take_more_than_a_row(reason):
    found = report(unread=tuple(Unread(f"type-{n}.acme.io", reason, QUOTE) for n in range(3)))
    lines = on_a_terminal(report_lines(found)).splitlines()[3:-1]
    if reason == "unrendered":
        assert QUOTE in " ".join(" ".join(lines[:-2]).split())
        assert [line[:16] for line in lines[-2:]] == ["Not read: type-1", "Not read: type-2"]
    else:
        assert [line[:28] for line in lines] == ["Not read: type-0.acme.io +2 "]
    assert as_plain_text(report_lines(found)).count(QUOTE) == 3


@pytest.mark.parametrize("number", [2, 60])
def test_contexts_share_one_summary(number):
    def in_context(name, *findings):
        return report(*findings, cluster=Cluster(name, "https://lab", "v1.34.0"))

    reports = [in_context(f"edge-{n}", finding(1), finding(100 + n)) for n in range(number)]
    reports.append(in_context("prod", finding(2, cause="no endpoint", harm="pods")))
    screen = last_screen(on_a_terminal(fleet_lines(Fleet(tuple(reports), {"far": "timeout"}), ())))
    assert "Summary: ERROR In prod: Widget shop/a-2 has been terminating for 5m: no end" in screen
    assert f"In edge-0 and {number - 1} more: Widget shop/a-1 " in screen
    assert "far: timeout" in screen
    assert screen.endswith("1 not checked. Next: kubectl describe widget/a-2")


def test_fix_and_undo_end_with_their_result():
    def step(number, status):
        fix = Fix.manual(f"Change number {number}")
        about = finding(number, "n" * 250).object
        return Step(finding=str(number), object=about, fix=fix, status=status, reason=QUOTE)

    steps = [*(step(each, "applied") for each in range(40)), step(40, "refused")]
    left = replace(report(finding(50, cause="it stays")), not_done=("1 change refused.",))
    for lines in (
        undo_lines(report(), steps, None, Transcript(), []),
        fix_lines(left, steps, None, (), Transcript(), []),
    ):
        screen = last_screen(on_a_terminal(lines))
        assert "Summary for the context lab: Refused: Change number 40" in screen
        assert 'the bucket is not empty"' in screen
        assert "Result: 40 changes made. Not done: 1 change refused." in screen
    assert "it stays" in screen


def test_the_plan_of_an_undo_promises_no_way_back():
    step = Step(finding="a", object=finding(1).object, fix=Fix.manual("Restore it"))
    lines = Transcript(is_of_undo=True).plan_lines("lab", [step])
    assert " 1. Restore it\n" in as_plain_text(lines)


def test_a_symptom_does_not_repeat_the_evidence_of_its_cause():
    cause = finding(1, evidence=("it logs a denial",))
    symptom = finding(2, evidence=("it logs a denial", "it is held"), caused_by=("1",))
    text = as_plain_text(report_lines(report(cause, symptom)))
    assert (text.count("it logs a denial"), text.count("it is held")) == (1, 1)
