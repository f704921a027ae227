"""A webhook or a policy that is alive, and keeps a deletion from finishing."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from kdoctor.analysis.admission.matching import AdmissionWebhook, admission_webhooks, selects
from kdoctor.analysis.admission.refusals import refuser
from kdoctor.analysis.installations.gitops import comeback_notes
from kdoctor.model.findings import Advice, Blocker, Finding, Fix
from kdoctor.model.grouping import grouped
from kdoctor.model.queries import DryRun
from kdoctor.model.refs import ObjectRef, minor_of
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import quoted, some
from kdoctor.operations import Exempt
from kdoctor.resources.namespaces import is_terminating
from kdoctor.resources.policies import Policy, policy_named
from kdoctor.resources.webhooks import Verb

# Removing a finalizer changes no such field, so something on the way did.
_REWRITTEN = re.compile(
    r"(?i)may not change|immutable|may not be (changed|updated)|updates to .* forbidden"
)
_CHANGED = re.compile(r"\(changed: ([^)]+)\)")
_FIELD = re.compile(r"is invalid: \[?([\w.\[\]-]+):")
_DENIED = re.compile(r"(?s).*denied (?:the )?request:? ?")
_MATCH_CONDITIONS_SINCE = 28


@dataclass(frozen=True)
class Denial:
    entry: Entry
    verb: Verb
    answer: str
    culprit: Blocker  # the object itself, if the server refuses it for its own sake
    who: str
    policy: str = ""
    rewriters: tuple[AdmissionWebhook, ...] = ()

    @property
    def blocker(self) -> Blocker:
        """Points at the finding that `denial_findings` makes of it."""
        part = "refusal" if self.verb == "UPDATE" else "delete-refusal"
        return Blocker(self.culprit.object, f"{part}:{self.culprit.part or ''}")


def denial_of(snapshot: Snapshot, query: DryRun, entry: Entry, verb: Verb) -> Denial:
    """For a dry run that was refused, and not by a dead webhook."""
    who, answer = refuser(snapshot, query, entry.resource), snapshot.trial(query).message
    rewriters = tuple(
        hook
        for hook in admission_webhooks(snapshot)
        if not who.blocker and verb == "UPDATE" and _REWRITTEN.search(answer)
        if hook.mutates and hook.webhook.covers(entry.resource, verb)
        if selects(snapshot, hook.webhook, entry)
    )
    culprit = rewriters[0].blocker if rewriters else who.blocker or Blocker(entry.ref)
    return Denial(entry, verb, answer, culprit, who.name, who.policy, rewriters)


def denial_findings(snapshot: Snapshot, code: str, denials: Sequence[Denial]) -> list[Finding]:
    """One for each webhook or binding."""
    by_culprit = grouped(denials, lambda each: each.blocker)
    return [_finding(snapshot, code, alike) for alike in by_culprit.values()]


def _finding(snapshot: Snapshot, code: str, alike: list[Denial]) -> Finding:
    first = alike[0]
    target, culprit = first.entry.ref, first.culprit.object
    request = "removal of a finalizer from" if first.verb == "UPDATE" else "deletion of"
    reason = _DENIED.sub("", first.answer)
    says = f"The {request} {target} is refused by {first.who}: {quoted(reason)}"
    look = snapshot.options.kubectl("get", culprit, "-o", "yaml")
    advice = Advice(f"Do what {first.who} asks for, or have its owner relax it", look)
    if first.rewriters:
        says, advice = (
            _rewrite(first),
            Advice("Make the webhook leave existing objects alone", look),
        )
    elif first.policy and "no params found" in first.answer:
        lacks, advice = _lost_parameter(snapshot, first, look)
        says = f"{culprit} refuses the {request} {target}, since {lacks}"
    elif culprit == target:
        advice = Advice("Correct the object", snapshot.options.kubectl("edit", target))
    return Finding(
        code=code,
        severity="error",
        object=culprit,
        part=first.blocker.part,
        message=f"{says}.",
        evidence=(f"a dry run, made as you, gives: {first.answer}",),
        details={"webhook": first.culprit.part} if first.culprit.part else {},
        advice=(advice,),
        fix=_exemption(
            snapshot, [each for each in alike if each.entry.resource == first.entry.resource]
        ),
    )


def _rewrite(denial: Denial) -> str:
    names = [hook.webhook.name for hook in denial.rewriters]
    who = (
        f"The mutating webhook {names[0]}"
        if len(names) == 1
        else f"One of the mutating webhooks {some(names)}"
    )
    found = _CHANGED.search(denial.answer) or _FIELD.search(denial.answer)
    field = f"the immutable field {found[1]}" if found else "an immutable field"
    return f"{who} rewrites {field} of {denial.entry.ref}, so no finalizer can be removed from it"


def _lost_parameter(snapshot: Snapshot, denial: Denial, look: str) -> tuple[str, Advice]:
    policy, binding = _policy_and_binding(snapshot, denial)
    wanted = binding.spec.param_ref
    home = wanted.namespace or denial.entry.metadata.namespace
    kind = policy.spec.param_kind.kind
    is_namespaced = any(
        each.kind == kind and each.namespaced for each in snapshot.discovery.resources
    )
    name = (
        ObjectRef("", kind, home if is_namespaced else None, wanted.name) if wanted.name else kind
    )
    lacks = " ".join(f"its parameter {name} is gone".split())
    if is_namespaced and is_terminating(snapshot, home):
        cannot = f"The parameter cannot be created again while {home} is being deleted"
        return lacks, Advice(f"{cannot}, so exempt the object", look)
    return lacks, Advice("Create the parameter again", look)


def _policy_and_binding(snapshot: Snapshot, denial: Denial) -> list[Policy]:
    queries = (
        policy_named("validatingadmissionpolicies", denial.policy),
        policy_named("validatingadmissionpolicybindings", denial.culprit.object.name),
    )
    snapshot.need(*queries)
    return [next(iter(snapshot.objects(query)), Policy()) for query in queries]


def _exemption(snapshot: Snapshot, alike: list[Denial]) -> Fix | None:
    first = alike[0]
    resource, culprit = first.entry.resource, first.culprit
    names = sorted({each.entry.metadata.name for each in alike})
    hook = next((each for each in admission_webhooks(snapshot) if each.blocker == culprit), None)
    requests = "updates" if first.verb == "UPDATE" else "deletions"
    if culprit.object.kind.endswith("PolicyBinding"):
        rule = {"apiGroups": [resource.group], "apiVersions": ["*"], "resources": [resource.plural]}
        rule |= {"operations": [first.verb], "resourceNames": names}
        operation = Exempt(culprit.object, rule | {"scope": "*"})
        passes = f"{requests} of {resource.plural} named {some(names)}"
        marks = _policy_and_binding(snapshot, first)[1].metadata
    elif hook and (minor_of(snapshot.cluster.version) or 0) >= _MATCH_CONDITIONS_SINCE:
        homes = sorted({each.entry.metadata.namespace or "" for each in alike} - {""})
        operation = Exempt(culprit.object, _match_condition(first, homes, names), hook.webhook.name)
        which = " that are being deleted" if first.verb == "UPDATE" else ""
        where = f"in {some(homes)}" if homes else f"named {some(names)}"
        passes, marks = f"{requests} of {resource.plural} {where}{which}", hook.metadata
    else:
        return None
    weakens = "It may be a security control, so take the exemption back with `kdoctor undo`."
    notes = (f"Only {passes} will skip it.", weakens, *comeback_notes(marks, "revert this"))
    return Fix(safety="risky", operation=operation, notes=notes)


def _match_condition(denial: Denial, homes: list[str], names: list[str]) -> dict[str, str]:
    resource = denial.entry.resource
    tests = [
        f'request.operation == "{denial.verb}"',
        f"request.resource.group == {json.dumps(resource.group)}",
        f"request.resource.resource == {json.dumps(resource.plural)}",
        f"request.namespace in {json.dumps(homes)}"
        if homes
        else f"request.name in {json.dumps(names)}",
        *(["has(oldObject.metadata.deletionTimestamp)"] if denial.verb == "UPDATE" else []),
    ]
    expression = f"!({' && '.join(tests)})"
    digest = hashlib.sha256(expression.encode()).hexdigest()[:8]
    return {"name": f"kdoctor.io/exempt-{digest}", "expression": expression}
