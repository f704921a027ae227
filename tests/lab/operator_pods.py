"""An operator with a pod, whose status a kubelet might have written."""

from datetime import datetime, timedelta, timezone

from tests.lab import objects
from tests.lab.scenes import ensure_namespace, make_ready

WATCHING = ("get", "list", "watch", "update", "patch")
WIDGETS = objects.rule(["acme.io"], ["widgets"], WATCHING)


def denial(verb, resource, group="", namespace=None, account="ops:acme-operator"):
    where = f'in the namespace "{namespace}"' if namespace else "at the cluster scope"
    return (
        f'{resource}{group and "."}{group} is forbidden: User "system:serviceaccount:{account}" '
        f'cannot {verb} resource "{resource}" in API group "{group}" {where}'
    )


def failed_watch(error):
    return f"E0101 00:00:00.000001       1 reflector.go:150] Failed to watch: {error}\n"


def container(name="main", *, restarts=0, crashing=False, ran=120, up=30, now=None, **end):
    """It has been `up` for so many seconds, and last `ran` for so many."""

    def ago(seconds):
        moment = (now or datetime.now(timezone.utc)) - timedelta(seconds=seconds)
        return moment.strftime("%Y-%m-%dT%H:%M:%SZ")

    ended = {"exitCode": 1, "startedAt": ago(up + ran), "finishedAt": ago(up), **end}
    waiting = {"waiting": {"reason": "CrashLoopBackOff"}}
    return {
        "name": name,
        "image": name,
        "imageID": "",
        "ready": not crashing,
        "restartCount": restarts,
        "state": waiting if crashing else {"running": {"startedAt": ago(up)}},
        "lastState": {"terminated": ended} if restarts or crashing else {},
    }


def pod_status(*containers):
    ready = {"type": "Ready", "status": str(all(each["ready"] for each in containers))}
    return {"phase": "Running", "conditions": [ready], "containerStatuses": list(containers)}


def operator_objects(statuses, rules, name="acme-operator", node="node-1", **container_fields):
    """Its role, its binding, its Deployment and its pod."""
    containers = [{"name": e["name"], "image": "main", **container_fields} for e in statuses]
    spec = {"serviceAccountName": name, "containers": containers}
    labels = {"labels": {"app": name}}
    return (
        objects.cluster_role(name, *rules),
        objects.binding(name, f"ops/{name}", name),
        objects.deployment(f"ops/{name}", **spec),
        objects.pod(f"ops/{name}-1", spec | {"nodeName": node}, metadata=labels),
    )


def run_operator(api, *statuses, rules=(WIDGETS,), **more):
    """Returns its pod."""
    statuses = statuses or (container(),)
    ensure_namespace(api, "ops")
    *_, deployment, pod = map(api.create, operator_objects(statuses, rules, **more))
    if all(each["ready"] for each in statuses):
        make_ready(api, deployment)
    return api.set_status(pod, **pod_status(*statuses))
