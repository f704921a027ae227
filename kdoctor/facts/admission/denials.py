"""A webhook or a policy that is alive, and keeps a deletion from finishing."""

from collections.abc import Sequence
from dataclasses import dataclass

from kdoctor.facts.admission.exemptions import (
    Policy,
    binding_exemption,
    parameter_of,
    policy_exemption,
    policy_queries,
    webhook_exemption,
)
from kdoctor.facts.admission.matching import AdmissionWebhook, admission_webhooks, selects
from kdoctor.facts.admission.refusals import Refuser, refuser
from kdoctor.facts.workloads.not_found import with_what_is_gone
from kdoctor.model.cause import Cause
from kdoctor.model.exemption_marks import BINDING
from kdoctor.model.findings import Advice, Blocker, Finding, Fix
from kdoctor.model.grouping import grouped
from kdoctor.model.queries import DryRun
from kdoctor.model.refs import ObjectRef
from kdoctor.model.refusal import DryRunResult, own_words
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import quoted, some
from kdoctor.resources.namespaces import is_terminating
from kdoctor.resources.webhooks import Verb


@dataclass(frozen=True)
class Denial:
    entry: Entry
    verb: Verb
    trial: DryRunResult
    culprit: Blocker  # the object itself, if the server refuses it for its own sake
    who: Refuser
    rewriters: tuple[AdmissionWebhook, ...] = ()

    @property
    def blocker(self) -> Blocker:
        """Points at the finding that `denial_findings` makes of it."""
        part = "refusal" if self.verb == "UPDATE" else "delete-refusal"
        return Blocker(self.culprit.object, f"{part}:{self.culprit.part or ''}")


def denial_of(snapshot: Snapshot, query: DryRun, entry: Entry, verb: Verb) -> Denial:
    """For a dry run that was refused, and not by a dead webhook."""
    who, trial = refuser(snapshot, query, entry.resource), snapshot.trial(query)
    # Removing a finalizer changes no immutable field, so something on the way did.
    rewriters = tuple(
        hook
        for hook in admission_webhooks(snapshot)
        if not who.blocker and verb == "UPDATE" and trial.refusal.has("unchangeable")
        if hook.mutates and hook.webhook.covers(entry.resource, verb)
        if selects(snapshot, hook.webhook, entry)
    )
    culprit = rewriters[0].blocker if rewriters else who.blocker or Blocker(entry.ref)
    return Denial(entry, verb, trial, culprit, who, rewriters)


def denial_findings(snapshot: Snapshot, code: str, denials: Sequence[Denial]) -> list[Finding]:
    """One for each webhook or binding."""
    by_culprit = grouped(denials, lambda each: each.blocker)
    return [_finding(snapshot, code, alike) for alike in by_culprit.values()]


def _finding(snapshot: Snapshot, code: str, alike: list[Denial]) -> Finding:
    first = alike[0]
    cause = _cause(snapshot, first)
    return Finding(
        code=code,
        severity="error",
        object=first.culprit.object,
        part=first.blocker.part,
        message=f"{cause.says}.",
        evidence=(f"a dry run, made as you, gives: {first.trial.message}", *cause.evidence),
        details={"webhook": first.culprit.part} if first.culprit.part else {},
        advice=cause.advice,
        fix=_exemption(snapshot, alike),
    )


def _cause(snapshot: Snapshot, denial: Denial) -> Cause:
    target, culprit = denial.entry.ref, denial.culprit.object
    request = "removal of a finalizer from" if denial.verb == "UPDATE" else "deletion of"
    reason = quoted(own_words(denial.trial.message))
    says = f"The {request} {target} is refused by {denial.who.name}: {reason}"
    summary = f"Do what {denial.who.name} asks for, or have its owner relax it"
    if denial.rewriters:
        says, summary = _rewrite(denial), "Make the webhook leave existing objects alone"
    elif denial.trial.refusal.has("no-params"):
        parameter, home = _parameter(snapshot, denial)
        says = f"{culprit} refuses the {request} {target}, since {parameter} is gone"
        summary = "Create the parameter again"
        if is_terminating(snapshot, home):
            cannot = f"The parameter cannot be created again while {home} is being deleted"
            summary = f"{cannot}, so exempt the object"
    elif culprit == target:
        edit = snapshot.options.kubectl("edit", target)
        return Cause(says, (Advice("Correct the object", edit),))
    look = Advice(summary, snapshot.options.kubectl("get", culprit, "-o", "yaml"))
    return with_what_is_gone(snapshot, Cause(says, (look,)), target)


def _rewrite(denial: Denial) -> str:
    names = [hook.webhook.name for hook in denial.rewriters]
    who = (
        f"The mutating webhook {names[0]}"
        if len(names) == 1
        else f"One of the mutating webhooks {some(names)}"
    )
    refusal = denial.trial.refusal
    paths = ", ".join(refusal.changed) or next((path for path, _ in refusal.fields), "")
    field = f"the immutable field {paths}" if paths else "an immutable field"
    return f"{who} rewrites {field} of {denial.entry.ref}, so no finalizer can be removed from it"


def _parameter(snapshot: Snapshot, denial: Denial) -> tuple[str, str | None]:
    """The binding's parameter in words, and its namespace."""
    policy, binding = _policy_and_binding(snapshot, denial)
    wanted, kind = binding.spec.param_ref, policy.spec.param_kind.kind
    parameter = parameter_of(snapshot, policy, binding, denial.entry.metadata.namespace)
    home = parameter.namespace if parameter else None
    name = ObjectRef("", kind, home, wanted.name) if wanted.name else kind
    return " ".join(f"its parameter {name}".split()), home


def _policy_and_binding(snapshot: Snapshot, denial: Denial) -> list[Policy]:
    queries = policy_queries(denial.who.policy, denial.culprit.object.name)
    snapshot.need(*queries)
    return [next(iter(snapshot.objects(query)), Policy()) for query in queries]


def _exemption(snapshot: Snapshot, alike: list[Denial]) -> Fix | None:
    first, refused = alike[0], [each.entry for each in alike]
    if first.who.is_a_guess:
        return None  # it might weaken a guard that has refused nothing
    if first.culprit.object.kind == BINDING:
        policy, binding = _policy_and_binding(snapshot, first)
        if first.trial.refusal.has("no-params", "misconfigured"):
            return binding_exemption(snapshot, first.culprit.object, binding, first.verb, refused)
        return policy_exemption(snapshot, first.who.policy, policy, first.verb, refused)
    hooks = (each for each in admission_webhooks(snapshot) if each.blocker == first.culprit)
    hook = next(hooks, None)
    return webhook_exemption(snapshot, hook, first.verb, refused) if hook else None
