"""What is recorded about a webhook where no dry run is allowed, and when its CA expires."""

import base64
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import pytest

from kdoctor.model.queries import Answer, Counters
from tests.lab import objects
from tests.lab.certificates import issue
from tests.lab.fake_cluster import FakeCluster, ago, examined

FAILED = (
    'Internal error occurred: failed calling webhook "check.acme.io": failed to call webhook: '
    'Post "https://hook.ops.svc:443/?timeout=5s": context deadline exceeded'
)


class Counting(FakeCluster):
    """`looks` are the failed calls, all calls and the server's start, at each of two looks."""

    def __init__(self, *manifests, looks=()):
        super().__init__(*manifests)
        self._looks = looks

    def _answer(self, query):
        if not (isinstance(query, Counters) and self._looks):
            return super()._answer(query)
        labels = {"name": "check.acme.io", "type": "validating"}
        values = self._looks[-1 if query.not_before else 0]
        series = zip((query.name, *query.others), values, strict=True)
        labels["error_type"] = "calling_webhook_error"
        return Answer([labels | {"__name__": name, "__value__": str(n)} for name, n in series])


def registered(changed=600, bundle=None, manager="helm", **metadata):
    config = objects.client_config("ops/hook", ca_bundle=bundle)
    hook = objects.webhook("check.acme.io", config, [""], ["pods"], ["CREATE"])
    configuration = objects.webhook_configuration("acme", hook)
    written = [{"manager": manager, "time": ago(minutes=changed)}]
    configuration["metadata"] |= {"creationTimestamp": ago(minutes=600), "managedFields": written}
    configuration["metadata"] |= metadata
    endpoints = objects.manifest(
        "discovery.k8s.io/v1",
        "EndpointSlice",
        "ops/hook",
        metadata={"labels": {"kubernetes.io/service-name": "hook"}},
        endpoints=[{}],
    )
    return [configuration, objects.service("ops/hook"), endpoints, objects.namespace("shop")]


def event(minutes, message=FAILED):
    about = {"apiVersion": "apps/v1", "kind": "StatefulSet", "namespace": "shop", "name": "db"}
    said = {"type": "Warning", "reason": "FailedCreate", "message": message}
    return objects.manifest(
        "v1", "Event", "shop/db.1", involvedObject=about, lastTimestamp=ago(minutes=minutes), **said
    )


def failing(obj, minutes=90):
    condition = {"type": "Failure", "message": FAILED, "lastTransitionTime": ago(minutes=minutes)}
    obj["metadata"]["creationTimestamp"] = ago(minutes=minutes)
    return obj | {"status": {"conditions": [condition]}}


def pod(minutes):
    return objects.pod("shop/new", metadata={"creationTimestamp": ago(minutes=minutes)})


def widgets():
    established = {"conditions": [{"type": "Established", "status": "True"}]}
    return [objects.crd() | {"status": established}, failing(objects.widget("shop/a"))]


def retried(minutes):
    """A custom object whose Event is 8 minutes old, and whose status tells of no refusal."""
    writer = {"manager": "acme", "subresource": "status", "time": ago(minutes=minutes)}
    widget = objects.widget("shop/a", metadata={"managedFields": [writer]})
    about = {"apiVersion": "acme.io/v1", "kind": "Widget", "namespace": "shop", "name": "a"}
    return [widgets()[0], widget, event(8) | {"involvedObject": about, "reason": "Failed"}]


CASES = {
    "a custom object's Event": (retried(8), [], "error"),
    "its next attempt got through": (retried(7), [], None),
    "an Event": ([event(3), pod(4)], [], "error"),
    "a condition, after its Events have expired": (
        [failing(objects.deployment("shop/web"))],
        [],
        "error",
    ),
    "a custom object's status": (widgets(), [(5, 900, 1)], "error"),
    "failures that go on": ([pod(1)], [(5, 900, 1), (7, 902, 1)], "error"),
    "nothing but failures, at some time": ([], [(5, 5, 1)], "warning"),
    "a pod has got through since": ([event(3), pod(2), *widgets()], [(5, 900, 1)], None),
    "calls get through now": ([event(3)], [(5, 900, 1), (5, 903, 1)], None),
    "an Event that nobody repeats": ([event(40)], [], None),
    "an Event about a namesake": ([event(3, FAILED.replace("hook.ops", "old.ops"))], [], None),
    "old failures": ([], [(5, 900, 1)], None),
    "another server answers the second look": ([], [(5, 900, 1), (70, 902, 2)], None),
    "pods got through another server": ([pod(2)], [(5, 5, 1)], None),
}


@pytest.mark.parametrize("name", CASES)
def test_records(name):
    manifests, looks, severity = CASES[name]
    found = examined(Counting(*registered(), *manifests, looks=looks), "webhooks").own([])
    expected = [("webhook-unreachable", severity, "pods")] if severity else []
    assert [(each.code, each.severity, each.harm) for each in found] == expected


def test_a_change_after_the_last_failure_leaves_it_open():
    exam = examined(Counting(*registered(changed=2), event(3)), "webhooks")
    assert not exam.findings and "have failed" in exam.untested[0].message


class Today(FakeCluster):
    def open(self, options):
        return replace(super().open(options), now=datetime.now(timezone.utc))


def bundle(*days):
    """Each certificate was issued 60 days ago."""
    return base64.b64encode(b"".join(issue("ca", days=each).pem for each in days)).decode()


INJECTED = {"annotations": {"cert-manager.io/inject-ca-from": "ops/hook"}}


@pytest.mark.parametrize(
    ("days", "more", "is_due"),
    [
        ([5], {}, True),
        ([13], {}, True),
        ([30], {}, False),
        ([5, 36500], {}, False),
        ([13], INJECTED, False),
        ([13], {"manager": "acme-operator"}, False),
        ([5], INJECTED, True),
    ],
)
def test_the_ca_of_a_webhook(days, more, is_due):
    found = examined(Today(*registered(bundle=bundle(*days), **more)), "webhooks").own([])
    assert [each.code for each in found] == (["ca-expiring"] if is_due else [])


@pytest.mark.parametrize(("created", "is_due"), [(100, False), (1, True)])
def test_a_short_lived_ca_that_a_script_has_replaced_before(created, is_due):
    """It was issued 60 days ago, and lasts for 10. The check runs on its second day."""

    class Then(FakeCluster):
        def open(self, options):
            return replace(super().open(options), now=then)

    then = datetime.now(timezone.utc) - timedelta(days=59)
    since = {"creationTimestamp": (then - timedelta(days=created)).isoformat()}
    cluster = Then(*registered(bundle=bundle(-50), manager="kubectl-patch", **since))
    assert bool(examined(cluster, "webhooks").own([])) == is_due


def test_the_ca_of_a_converter_and_of_an_api_service():
    """That of the APIService is the backend's own certificate, and no authority."""
    own = issue("hook", by=issue("ca"), days=5).bundle
    api = objects.api_service("stats.acme.io", objects.client_config("ops/hook", ca_bundle=own))
    conversion = objects.conversion(objects.client_config("ops/hook", ca_bundle=bundle(5)))
    found = examined(Today(api, objects.crd(conversion=conversion)), "webhooks").own([])
    assert len(found) == 2 and all("expires in 5d" in each.message for each in found)
