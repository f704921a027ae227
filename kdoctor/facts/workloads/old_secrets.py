"""A Secret that has changed under a running pod, which may have read it only at its start."""

from kdoctor.facts.workloads.logs import live_pods
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import KubeObject
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.pod_start import NEEDS, pod_start


def old_certificate(snapshot: Snapshot, ref: ObjectRef) -> Cause | None:
    """For a workload whose certificate is refused. It says a whole statement."""
    oldest = sorted(live_pods(snapshot, ref), key=lambda each: -snapshot.age_of(each.metadata))[:1]
    for pod in (e for own in oldest for e in snapshot.objects(pod_start(ref.namespace, own.name))):
        started = min(filter(None, pod.running.values()), default=None)
        for name in (each.secret.secret_name for each in pod.spec.volumes if each.secret):
            query = Objects("secrets", KubeObject, ref.namespace, name, optional=NEEDS)
            writes = (w.time for e in snapshot.objects(query) for w in e.metadata.managed_fields)
            if started and any(each and each > started for each in writes):
                restart = snapshot.options.kubectl("rollout restart", ref)
                return Cause(
                    f"{ref} may still serve an old one: its Secret {name} changed after it started",
                    (Advice("Restart it, so that it reads the new certificate", restart),),
                )
    return None
