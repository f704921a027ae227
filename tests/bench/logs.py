"""Every operator's log is read: each has three pods, and logs as much as kdoctor asks for."""

import json
from contextlib import contextmanager

from tests.bench.measuring import in_parallel
from tests.bench.prose import sentence, word
from tests.lab import objects
from tests.lab.kubelet import Kubelet


def _log():
    """controller-runtime's JSON, in which every twentieth line is an error with a stack trace."""

    def line(number):
        fields = {"level": "info", "ts": "2026-01-01T00:00:00Z", "msg": sentence(number, 6)}
        fields |= {"controller": "widget", "controllerGroup": "acme.io", "controllerKind": "Widget"}
        where = {"name": word(number), "namespace": word(number % 50)}
        fields |= {"Widget": where, **where, "reconcileID": f"{number:032x}"}
        if number % 20 == 0:
            fields |= {"level": "error", "msg": "Reconciler error", "error": sentence(number, 15)}
            fields["stacktrace"] = "controller.(*Controller).reconcile\n\tcontroller.go:1\n" * 15
        return f"2026-01-01T00:00:00.000000000Z {json.dumps(fields)}\n"

    return [line(number).encode() for number in range(5000)]


@contextmanager
def logs_to_read(cluster, operators):
    """Each operator's role also names a type that is not served, as real ones do."""
    api, log = cluster.api, _log()
    optional = objects.rule(["monitoring.acme.io"], ["monitors"], ["list", "watch"])

    def grant(*more):
        roles = (each.rbac()[0] for each in operators)
        in_parallel(lambda role: api.patch(role, {"rules": [*role["rules"], *more]}), roles)

    with Kubelet(cluster, "logging") as kubelet:
        kubelet.raw = lambda request: [b"".join(log[-int(request["tailLines"]) :])]
        reach = {key: kubelet.node["status"][key] for key in ("addresses", "daemonEndpoints")}
        nodes = api.request("GET", "/api/v1/nodes")["items"]
        refs = (objects.manifest("v1", "Node", each["metadata"]["name"]) for each in nodes)
        in_parallel(lambda node: api.set_status(node, **reach), refs)
        grant(optional)
        yield kubelet
        grant()
        api.delete(kubelet.node)
