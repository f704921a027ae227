"""What an object owns, labels, selects or names, and what should have made a missing one."""

from collections.abc import Iterator

from kdoctor.facts.controllers.identity import domain_of, names
from kdoctor.model.refs import ObjectRef, Resource
from kdoctor.model.shapes import Entry, LabelSelector, Metadata
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.pod_sets import pod_set_queries
from kdoctor.resources.readiness import PURPOSE, Mention, readiness
from kdoctor.resources.sweep import by_key, by_namespace, by_owner, by_resource, owners_of

# Of the built-in types, those that can be not ready by themselves.
_RUN = (
    *("deployments.apps", "statefulsets.apps", "daemonsets.apps", "replicasets.apps"),
    *("jobs.batch", "pods", "persistentvolumeclaims"),
)
_BY_FIELD = ("Secret", "ConfigMap", "Service", "ServiceAccount", "StorageClass", "IngressClass")


def parts_of(snapshot: Snapshot, ref: ObjectRef) -> list[ObjectRef]:
    """The newest first. Of its Jobs only the last counts, since failed ones are kept."""
    own = by_key(snapshot).get(ref.key)
    owned = by_owner(snapshot).get(own.metadata.uid, []) if own else []
    parts = [each for each in owned if not each.resource.built_in or each.resource.name in _RUN]
    parts.sort(key=lambda each: snapshot.age_of(each.metadata))
    old_jobs = [each for each in parts if each.resource.name == "jobs.batch"][1:]
    return [each.ref for each in parts if each not in old_jobs]


def labelled_for(snapshot: Snapshot, ref: ObjectRef) -> list[ObjectRef]:
    """Workloads that bear its name in a label of its API group, in place of an owner."""

    def is_its(meta: Metadata) -> bool:
        labels = {k: v for k, v in meta.labels.items() if names(domain_of(k), ref.group)}
        home = next((v for k, v in labels.items() if k.endswith("namespace")), meta.namespace)
        return ref.name in labels.values() and ref.namespace in (None, home)

    queries = pod_set_queries(None, PURPOSE)
    snapshot.need(*queries.values())
    return [
        each.ref(*kind)
        for kind, query in queries.items()
        for each in snapshot.objects(query)
        if is_its(each.metadata)
    ]


def selected_by(snapshot: Snapshot, ref: ObjectRef, selector: LabelSelector | None) -> list[Entry]:
    pods = by_resource(snapshot).get("pods", ()) if selector else ()
    return [
        each
        for each in pods
        if each.metadata.namespace == ref.namespace and not each.metadata.deletion_timestamp
        if selector and selector.matches(each.metadata.labels)
    ]


def workload_above(snapshot: Snapshot, pod: Entry) -> ObjectRef:
    return [pod, *(each for each in owners_of(snapshot, pod) if each.resource.name in _RUN)][-1].ref


def named_by(snapshot: Snapshot, ref: ObjectRef, mentions: tuple[Mention, ...]) -> list[ObjectRef]:
    found = []
    for each in mentions:
        if kind := next(_kinds(snapshot, ref, each), None):
            home = (each.namespace or ref.namespace) if kind.namespaced else None
            if home or not kind.namespaced:
                found.append(ObjectRef(kind.group, kind.kind, home, each.name))
    return [each for each in dict.fromkeys(found) if each.key != ref.key]


def _kinds(snapshot: Snapshot, ref: ObjectRef, mention: Mention) -> Iterator[Resource]:
    """Its own API group first, then that group's family."""
    family = ref.group.partition(".")[2]
    every = sorted(
        (each for each in snapshot.discovery.resources if mention.group in (None, each.group)),
        key=lambda each: (each.group != ref.group, not each.group.endswith(family)),
    )
    if mention.kind:
        return (each for each in every if each.kind == mention.kind)
    field = ref.kind.lower() if mention.field == "dependsOn" else mention.field.lower()
    likely = (e for e in every if e.group == ref.group or (e.built_in and e.kind in _BY_FIELD))
    return (each for each in likely if field.endswith(each.kind.lower()))


def makers_of(snapshot: Snapshot, needed: ObjectRef) -> list[ObjectRef]:
    """Custom objects nearby that own it, are named like it, or name it as their output."""
    if entry := by_key(snapshot).get(needed.key):
        return [each.ref for each in owners_of(snapshot, entry) if not each.resource.built_in][:1]
    nearby = by_namespace(snapshot).get(needed.namespace, ())
    kinds = dict.fromkeys(each.resource for each in nearby if not each.resource.built_in)
    queries = {kind: readiness(kind.name, needed.namespace) for kind in kinds}
    snapshot.need(*queries.values())
    word, target = needed.kind.lower(), Mention(needed.name, field="target")
    return [
        each.ref(kind.group, kind.kind)
        for kind, query in queries.items()
        for each in snapshot.objects(query)
        if (
            word in kind.kind.lower()
            and (each.name == needed.name or target in each.stated.mentions)
        )
        or Mention(needed.name, field=needed.kind[0].lower() + needed.kind[1:], is_bare=True)
        in each.stated.mentions
    ]
