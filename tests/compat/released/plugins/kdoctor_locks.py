"""An example plugin. A pod takes a lock by creating a ConfigMap, and may die holding it."""

from collections.abc import Iterator

from kdoctor import Check, Code, DeleteObject, Finding, Fix, KubeObject, Objects, Shape, Snapshot


class LockData(Shape, frozen=True):
    holder: str = ""  # a pod in the lock's namespace


class Lock(KubeObject, frozen=True):
    data: LockData = LockData()


LOCKS = Objects("configmaps", Lock, labels="example.com/lock=true")
PODS = Objects("pods", KubeObject)


def run(snapshot: Snapshot) -> Iterator[Finding]:
    if not snapshot.has(PODS):
        return  # a pod that could not be read is not gone; kdoctor reports the gap
    pods = {(pod.metadata.namespace, pod.name) for pod in snapshot.objects(PODS)}
    for lock in snapshot.objects(LOCKS):
        if lock.data.holder and (lock.metadata.namespace, lock.data.holder) not in pods:
            ref = lock.ref("", "ConfigMap")
            yield Finding(
                code="lock-abandoned",
                severity="error",
                object=ref,
                message=f"{ref} is a lock whose holder is gone.",
                evidence=(f"Pod {lock.data.holder} does not exist",),
                fix=Fix(
                    safety="routine",
                    summary="Delete the lock",
                    # The version keeps the delete off a lock that has been taken again.
                    operation=DeleteObject(ref, lock.metadata.resource_version),
                ),
            )


CHECK = Check(
    name="locks",
    summary="Locks whose holder is gone.",
    codes={
        "lock-abandoned": Code(
            meaning="The pod that took the lock no longer exists, so nothing will release it.",
            cure="Delete the ConfigMap.",
        )
    },
    inputs=(LOCKS, PODS),
    run=run,
    examined=lambda snapshot: f"{len(snapshot.objects(LOCKS))} lock(s)",
)
