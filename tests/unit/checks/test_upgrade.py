from dataclasses import replace
from datetime import datetime, timedelta, timezone

import pytest

from kdoctor.checks.upgrade import CHECK
from kdoctor.model.discovery import Discovery
from kdoctor.model.options import Change, Options
from kdoctor.model.queries import Answer, Objects
from kdoctor.model.refs import Resource
from kdoctor.model.shapes import KubeObject, to_shape
from kdoctor.model.snapshot import Cluster, Snapshot
from kdoctor.resources.sweep import entries_of

NOW = datetime(2027, 1, 31, tzinfo=timezone.utc)


def findings(target, current=24, **listed):
    """What the check makes of a cluster that holds only the given objects, by plural."""

    class Answers(dict):
        def __contains__(self, _):
            return True

        def __missing__(self, _):
            return Answer()

    cron_jobs = Resource("batch", "cronjobs", "CronJob", True, ("v1",))
    swept = [(cron_jobs, Objects("cronjobs.batch", KubeObject))]
    cluster = Cluster("lab", "", f"v1.{current}.0")
    options = Options(change=Change(target_minor=target))
    snapshot = Snapshot(cluster, NOW, Discovery(), options, answers=Answers(), swept=swept)
    for query in (swept[0][1], *CHECK.follow_up(snapshot)):
        if isinstance(query, Objects):
            items = listed.get(query.resource.partition(".")[0], ())
            snapshot.answers[query.key] = Answer([to_shape(item, query.shape) for item in items])
    return list(CHECK.run(replace(snapshot, entries=entries_of(snapshot))))


def wrote(manager, version, days_ago):
    time = (NOW - timedelta(days=days_ago)).isoformat()
    return {"manager": manager, "apiVersion": f"batch/{version}", "time": time}


@pytest.mark.parametrize(
    ("writers", "target", "flagged"),
    [
        ([wrote("deployer", "v1beta1", 2)], 25, True),
        ([wrote("deployer", "v1beta1", 2), wrote("other", "v1", 1)], 25, True),
        ([wrote("deployer", "v1beta1", 2), wrote("deployer", "v1", 1)], 25, False),
        ([wrote("deployer", "v1beta1", 2)], 24, False),
        ([wrote("deployer", "v1beta1", 90)], 25, False),
        ([wrote("kube-controller-manager", "v1beta1", 2)], 25, False),
    ],
)
def test_recent_writers(writers, target, flagged):
    found = findings(target, cronjobs=[{"metadata": {"name": "a", "managedFields": writers}}])
    assert [each.details["replacement"] for each in found] == ["batch/v1"] * flagged


@pytest.mark.parametrize(
    ("kubelet", "target", "flagged"),
    [(23, 25, False), (24, 27, True), (25, 28, False), (25, 29, True)],
)
def test_kubelet_skew(kubelet, target, flagged):
    node = {"status": {"nodeInfo": {"kubeletVersion": f"v1.{kubelet}.1+k3s1"}}}
    assert len(findings(target, target - 1, nodes=[node])) == flagged


@pytest.mark.parametrize(
    ("spec", "pods", "owners", "severities"),
    [
        ({"maxUnavailable": 0}, 3, [], ["error"]),
        ({"maxUnavailable": "0%"}, 0, [], ["warning"]),
        ({"maxUnavailable": "1%"}, 3, [], []),
        ({"minAvailable": "80%"}, 4, [], ["error"]),
        ({"minAvailable": "80%"}, 5, [], []),
        ({"minAvailable": 1}, 0, [], []),
        ({"minAvailable": 1}, 1, [{"kind": "Cluster", "name": "db"}], ["warning"]),
    ],
)
def test_budgets(spec, pods, owners, severities):
    budget = {
        "metadata": {"ownerReferences": owners},
        "spec": spec,
        "status": {"expectedPods": pods},
    }
    assert [each.severity for each in findings(25, poddisruptionbudgets=[budget])] == severities
