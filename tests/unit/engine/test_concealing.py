"""A chart's values leave every text of a report. Names and commands stay, unless from a Secret."""

from kdoctor.engine.concealing import without_values
from kdoctor.gitops.secrecy import Hidden, without
from kdoctor.model.findings import Advice, Fix, LinkedFinding, Question, Unread, Untested
from kdoctor.model.options import Options
from kdoctor.model.refs import ObjectRef
from kdoctor.model.report import Report
from kdoctor.model.snapshot import Cluster

VALUE, NAME = "hunter2-hunter2", "db-0815"


def report(text):
    ref, command = ObjectRef("", "Service", "shop", NAME), f"kubectl get service {NAME}"
    finding = LinkedFinding(
        code="a",
        check="b",
        id=NAME,
        severity="error",
        object=ref,
        message=text,
        brief=text,
        evidence=(text,),
        details={"command": [{"name": text}], "advice": Advice(text)},
        advice=(Advice(text, command),),
        fix=Fix(safety="manual", summary=text, command=command, notes=(text,), not_yet=text),
    )
    gaps = {"unread": (Unread("a", "b", text),), "untested": (Untested(ref, "b", text, text),)}
    none = frozenset()
    return Report(
        cluster=Cluster("a", "b", "c"),
        findings=(finding,),
        questions=(Question(topic="a", text="b", codes=none, passed=(), lacked=none, **gaps),),
        passed=(text,),
        notes=(text,),
        old_causes=(Advice(text),),
        next_command=command,
        **gaps,
    )


def test_a_value_leaves_every_text_and_the_names_stay():
    shown = without_values(lambda: report(f"it is {VALUE}"), [VALUE, NAME], Options())
    expected = vars(report("it is <redacted>")) | {"generated_at": shown.generated_at}
    assert vars(shown) == expected


def test_what_comes_from_a_secret_leaves_names_and_commands_too():
    shown = repr(without(report(f"it is {VALUE}"), Hidden({VALUE}, {NAME})))
    assert VALUE not in shown and NAME not in shown
