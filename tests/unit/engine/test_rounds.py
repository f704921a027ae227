"""What a check needed decides whether the run is complete, whoever asked first."""

from dataclasses import replace

from kdoctor import Check, KubeObject, Objects, derived
from kdoctor.engine.examination import examine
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
        assert lacked == {PODS.key}
