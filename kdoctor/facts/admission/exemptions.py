"""The narrowest exemption that lets some refused requests pass."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from kdoctor.facts.admission.matching import AdmissionWebhook
from kdoctor.facts.installations.owners import may_be_reverted_by
from kdoctor.model.exemption_marks import name_for
from kdoctor.model.findings import Fix
from kdoctor.model.passage import Passage
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef, minor_of
from kdoctor.model.shapes import Entry, KubeObject, Metadata, Shape
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.operations import Exempt, RemoveFinalizer
from kdoctor.resources.namespaces import Namespace, is_terminating, namespaces_by_name
from kdoctor.resources.sweep import by_namespace, content_of, listing
from kdoctor.resources.webhooks import GROUP, Verb


class ParamKind(Shape, frozen=True):
    kind: str = ""


class ParamRef(Shape, frozen=True):
    name: str = ""
    namespace: str = ""


class PolicySpec(Shape, frozen=True):
    param_kind: ParamKind = ParamKind()
    param_ref: ParamRef = ParamRef()


class Policy(KubeObject, frozen=True):
    """A policy, which names its parameter's kind, or a binding, which names the parameter."""

    stored_as = "Policy"
    spec: PolicySpec = PolicySpec()


def policy_queries(policy: str, binding: str) -> list[Objects[Policy]]:
    """For the policy, and for its binding if that has a name."""
    names = {"validatingadmissionpolicies": policy, "validatingadmissionpolicybindings": binding}
    return [
        Objects(f"{plural}.{GROUP}", Policy, name=name, optional="a policy's parameter")
        for plural, name in names.items()
        if name
    ]


def parameter_of(
    snapshot: Snapshot, policy: Policy, binding: Policy, namespace: str | None
) -> ObjectRef | None:
    """For a request in this namespace. None if its kind is not served; nameless for a selector."""
    wanted, kind = binding.spec.param_ref, policy.spec.param_kind.kind
    for each in (e for e in snapshot.discovery.resources if e.kind == kind):
        home = (wanted.namespace or namespace) if each.namespaced else None
        return ObjectRef(each.group, kind, home, wanted.name)
    return None


_MATCH_CONDITIONS_SINCE = 28
_MOST_UIDS = 1000  # an expression may have 100,000 characters
_MOST_NAMED = 10
_LIFETIME = (
    "It may be a security control. `fix` takes the exemption back if it does not help, or "
    "once the objects have gone. If they stay, `kdoctor check` reports it and `kdoctor undo` "
    "ends it."
)


def webhook_exemption(
    snapshot: Snapshot, hook: AdmissionWebhook, verb: Verb, refused: Sequence[Entry]
) -> Fix | None:
    if (minor_of(snapshot.cluster.version) or 0) < _MATCH_CONDITIONS_SINCE:
        return None
    condition, says, until = _condition(snapshot, verb, refused, "the webhook")
    operation = Exempt(hook.configuration, condition, hook.webhook.name)
    return _fix(snapshot, operation, says, until, hook.metadata)


def policy_exemption(
    snapshot: Snapshot, name: str, policy: Policy, verb: Verb, refused: Sequence[Entry]
) -> Fix:
    """In the policy, since a binding cannot tell one object from its namesakes."""
    guard = "the policy, under each of its bindings"
    condition, says, until = _condition(snapshot, verb, refused, guard)
    target = ObjectRef(GROUP, "ValidatingAdmissionPolicy", None, name, policy.metadata.uid)
    return _fix(snapshot, Exempt(target, condition), says, until, policy.metadata)


def binding_exemption(
    snapshot: Snapshot, target: ObjectRef, binding: Policy, verb: Verb, refused: Sequence[Entry]
) -> Fix | None:
    """For a binding that fails before the policy's match conditions are evaluated.

    It can leave out a whole namespace, or a name in every namespace, but nothing narrower.
    """
    if homes := _being_emptied(snapshot, refused):
        names = [each.name for each in homes]
        selector = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": names}
        says = f"Only {Passage(namespaces=tuple(names))} will skip the binding."
        until = [each.object for each in homes]
        return _fix(snapshot, Exempt(target, selector), says, until, binding.metadata)
    resource = refused[0].resource
    entries = [each for each in _with_untried(snapshot, verb, refused) if each.resource == resource]
    names = sorted({each.metadata.name for each in entries})
    passes = str(Passage(verb, (resource.name,), names=tuple(names)))
    says = f"Only {passes} will skip the binding."
    if resource.namespaced:
        if _may_have_namesakes(snapshot, entries):
            return None
        says += " That holds in every namespace, but no other object has such a name now."
    rule = {"apiGroups": [resource.group], "apiVersions": ["*"], "resources": [resource.plural]}
    operation = Exempt(target, {**rule, "operations": [verb], "resourceNames": names, "scope": "*"})
    return _fix(snapshot, operation, says, [each.ref for each in entries], binding.metadata)


def _fix(
    snapshot: Snapshot, operation: Exempt, says: str, until: Sequence[ObjectRef], holder: Metadata
) -> Fix:
    notes = (says, _loss(snapshot, until), _LIFETIME, *may_be_reverted_by(holder, "revert this"))
    return Fix(safety="risky", operation=operation, notes=notes, until=tuple(until))


def _loss(snapshot: Snapshot, until: Sequence[ObjectRef]) -> str:
    """The guard may be all that has kept them so far."""
    content = [e for ref in until if ref.is_namespace for e in content_of(snapshot, ref.name)]
    kinds = some(sorted({each.resource.name for each in content}), len(content))
    what = f"all that is left there ({kinds})" if content else "these objects"
    return f"Kubernetes can then delete {what}. Ending the exemption brings nothing back."


def _condition(
    snapshot: Snapshot, verb: Verb, refused: Sequence[Entry], guard: str
) -> tuple[dict[str, str], str, list[ObjectRef]]:
    """The match condition, what passes in words, and the objects that it is for."""
    entries = _with_untried(snapshot, verb, refused)
    also = ""
    only_deleted = all(each.metadata.deletion_timestamp for each in entries)
    if homes := _being_emptied(snapshot, refused):
        # Of any type: a guard of several types shows itself for just one at a time.
        names = tuple(each.name for each in homes)
        content = (each for name in names for each in by_namespace(snapshot).get(name, ()))
        times = [each.metadata.creation_timestamp for each in content]
        latest = _latest(snapshot, times + [each.metadata.deletion_timestamp for each in homes])
        passage = Passage(verb, namespaces=names, only_deleted=only_deleted, created_by=latest)
        passes = str(passage)
        until = [each.object for each in homes]
        also = " That includes the namespace itself, but not one that is created again."
    elif len(entries) > _MOST_UIDS and only_deleted:
        places = {each.metadata.namespace or "" for each in entries}
        names = () if "" in places else tuple(sorted(places))
        latest = _latest(snapshot, (each.metadata.creation_timestamp for each in entries))
        passage = Passage(verb, _types(entries), names, only_deleted=True, created_by=latest)
        passes, until = str(passage), [each.ref for each in entries]
    else:
        until = [each.ref for each in entries[:_MOST_UIDS]]
        uids = tuple(sorted(each.uid or "" for each in until))
        passage = Passage(verb, _types(entries[:_MOST_UIDS]), uids=uids)
        passes = f"{'updates' if verb == 'UPDATE' else 'deletions'} of {some(until, _MOST_NAMED)}"
    condition = {"name": name_for(passage.expression), "expression": passage.expression}
    return condition, f"Only {passes} will skip {guard}.{also}", until


def _types(entries: Iterable[Entry]) -> tuple[str, ...]:
    return tuple(sorted({each.resource.name for each in entries}))


def _latest(snapshot: Snapshot, times: Iterable[datetime | None]) -> datetime:
    return max(filter(None, times), default=snapshot.now)


def _being_emptied(snapshot: Snapshot, entries: Sequence[Entry]) -> list[Namespace]:
    """Their namespaces, provided that each is being deleted."""
    homes = {each.metadata.namespace or "" for each in entries}
    if not all(is_terminating(snapshot, name) for name in homes):
        return []
    return [namespaces_by_name(snapshot)[name] for name in sorted(homes)]


def _with_untried(snapshot: Snapshot, verb: Verb, refused: Sequence[Entry]) -> list[Entry]:
    """Only some removals of each finalizer are dry-run. Their neighbours are stuck alike."""
    entries = {each.ref: each for each in refused}
    if verb == "UPDATE":
        changes = (query.change for query in snapshot.dry_runs)
        tried = {each.target for each in changes if isinstance(each, RemoveFinalizer)}
        held = {
            (e.resource, e.metadata.namespace, f) for e in refused for f in e.metadata.finalizers
        }
        for home in {each.metadata.namespace for each in refused}:
            entries |= {
                each.ref: each
                for each in by_namespace(snapshot).get(home, ())
                if each.metadata.deletion_timestamp and each.ref not in tried
                if any((each.resource, home, name) in held for name in each.metadata.finalizers)
            }
    return sorted(entries.values(), key=lambda each: str(each.ref))


def _may_have_namesakes(snapshot: Snapshot, entries: Sequence[Entry]) -> bool:
    purpose = "whether an exemption by name would reach other namespaces"
    query = replace(listing(snapshot, entries[0].resource, None), optional=purpose)
    names, uids = {e.metadata.name for e in entries}, {e.metadata.uid for e in entries}
    found = (each.metadata for each in snapshot.objects(query))
    return not snapshot.has(query) or any(m.name in names and m.uid not in uids for m in found)
