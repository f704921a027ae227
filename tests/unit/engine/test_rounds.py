"""What a check needed decides whether the run is complete, whoever asked first."""

from dataclasses import replace

from kdoctor import Check, KubeObject, Objects, derived
from kdoctor.engine.examination import examine
from kdoctor.engine.gather import answered
from kdoctor.engine.registry import Registry
from kdoctor.engine.reporting import report_on
from kdoctor.model.options import Options
from kdoctor.model.snapshot import noting_lacks
from tests.lab.fake_cluster import FakeCluster

PODS = Objects("pods", KubeObject)


@derived
def pods(snapshot):
    return snapshot.objects(PODS)


def examined_without_pods():
    check = Check(
        name="a", summary="", codes={}, run=lambda s: s.objects(replace(PODS, optional="pods"))
    )
    source = FakeCluster(forbidden=["pods"])
    return examine(source, source.open(Options()), Registry({"a": check}, {}), ())


def test_reading_afterwards_does_not_change_what_was_needed():
    exam = examined_without_pods()
    pods(exam.snapshot)
    assert report_on(exam, []).complete


def test_a_remembered_read_counts_for_each_reader():
    snapshot = examined_without_pods().snapshot
    for _ in range(2):
        with noting_lacks() as lacked:
            pods(snapshot)
        assert {each.key for each in lacked} == {PODS.key}


def after_two_more_rounds(compute):
    """What a derived function gives in the last round, and how often it was computed."""
    calls = []

    @derived
    def remembered(snapshot):
        calls.append(value := compute(snapshot))
        return value

    def question(snapshot):
        value = remembered(snapshot)
        snapshot.need(Objects("services", KubeObject))
        snapshot.need(PODS)
        return value() if callable(value) else value

    source = FakeCluster()
    return answered(source, source.open(Options()), question)[1], len(calls)


def test_what_no_later_answer_can_change_is_derived_once():
    assert after_two_more_rounds(lambda s: s.has(Objects("nodes", KubeObject))) == (True, 1)


def test_what_depends_on_how_far_the_run_has_got_is_derived_anew():
    has_pods = derived(lambda snapshot: snapshot.asked(PODS))
    assert after_two_more_rounds(has_pods)[0]
    assert after_two_more_rounds(lambda snapshot: len(snapshot.queries))[0] == 2


def test_a_derived_value_may_keep_its_snapshot():
    assert after_two_more_rounds(lambda snapshot: lambda: snapshot.has(PODS))[0]


def test_a_plugin_may_call_a_derived_function_with_keywords():
    echo = derived(lambda _, word="": word)
    snapshot = FakeCluster().open(Options())
    assert [echo(snapshot), echo(snapshot, word="a"), echo(snapshot, word="b")] == ["", "a", "b"]
