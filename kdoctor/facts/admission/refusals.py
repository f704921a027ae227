"""Who refused a dry run, by the server's answer."""

from dataclasses import dataclass

from kdoctor.facts.admission.matching import AdmissionWebhook, admission_webhooks, may_call, selects
from kdoctor.model.findings import Blocker, Unread
from kdoctor.model.queries import LONGEST_WRITE_SECONDS, UNANSWERED, DryRun
from kdoctor.model.refs import ObjectRef, Resource, crd_ref
from kdoctor.model.refusal import DryRunResult
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.operations import RemoveFinalizer
from kdoctor.resources.crds import CONVERSION
from kdoctor.resources.sweep import by_uid
from kdoctor.resources.webhooks import GROUP


@dataclass(frozen=True)
class Refuser:
    blocker: Blocker | None  # None: the server itself, usually over the object's schema
    name: str
    dead: bool = False  # it did not answer at all, which the `webhooks` check reports
    policy: str = ""
    is_a_guess: bool = False  # a webhook of the same name is as likely to have refused


def refuser(snapshot: Snapshot, query: DryRun, resource: Resource) -> Refuser:
    refusal = snapshot.trial(query).refusal
    if refusal.by == "converter":
        return Refuser(Blocker(crd_ref(resource.name), CONVERSION), "its conversion webhook", True)
    if refusal.by == "policy":
        binding = ref = ObjectRef(GROUP, "ValidatingAdmissionPolicy", None, refusal.name)
        if refusal.binding:
            binding = ObjectRef(GROUP, f"{ref.kind}Binding", None, refusal.binding)
        return Refuser(Blocker(binding), str(ref), policy=ref.name)
    if failed := blamed_webhooks(snapshot, query):
        names = list(dict.fromkeys(hook.webhook.name for hook in failed))
        name = f"webhook {names[0]}" if len(names) == 1 else f"one of the webhooks {some(names)}"
        return Refuser(failed[0].blocker, name, dead=True)
    return _denier(snapshot, query) if refusal.webhook else Refuser(None, "the API server")


def _denier(snapshot: Snapshot, query: DryRun) -> Refuser:
    """The server names the webhook, but not its configuration."""
    name = snapshot.trial(query).refusal.webhook
    namesakes = [hook for hook in admission_webhooks(snapshot) if hook.webhook.name == name]
    called = _called_among(snapshot, namesakes, query)
    if len(called) < 2:
        return Refuser(called[0].blocker if called else None, f"webhook {name}")
    likeliest = [hook for hook in called if not hook.mutates] or called
    homes = " or ".join(str(hook.configuration) for hook in called)
    return Refuser(
        likeliest[0].blocker, f"webhook {name} in {homes}", is_a_guess=len(likeliest) > 1
    )


def _called_among(
    snapshot: Snapshot, namesakes: list[AdmissionWebhook], query: DryRun
) -> list[AdmissionWebhook]:
    """One of them was called, so rules and selectors narrow them down, but never to none."""
    change = query.change
    called = [hook for hook in namesakes if may_call(snapshot, hook, query)] or namesakes
    keeps_labels = isinstance(change, RemoveFinalizer) or change.request[0] == "delete"
    if keeps_labels and snapshot.swept and (entry := by_uid(snapshot).get(change.target.uid)):
        return [hook for hook in called if selects(snapshot, hook.webhook, entry)] or called
    return called


def unanswered(snapshot: Snapshot, query: DryRun) -> Unread:
    """The server failed the dry run, and no webhook accounts for that."""
    resource = snapshot.discovery.of(target := query.change.target)
    why = f"a dry run on {target}: {snapshot.trial(query).message}"
    return Unread(resource.name if resource else target.kind, UNANSWERED, why)


def is_failed_call(trial: DryRunResult) -> bool:
    """Whether it was refused for a fault on the way, and not for what it asks."""
    return trial.refusal.by == "failed-call" or trial.refusal.has("overran", "bad-patch")


def timed_out(trial: DryRunResult) -> bool:
    return trial.refusal.has("overran", "timed-out")


def blamed_webhooks(snapshot: Snapshot, query: DryRun) -> list[AdmissionWebhook]:
    """The webhooks that may have failed this dry run: several, if the answer leaves it open."""
    trial = snapshot.trial(query)
    if not is_failed_call(trial):
        return []
    if name := trial.refusal.webhook:
        # Two configurations may use one name; the address and the rules tell them apart.
        namesakes = [
            hook
            for hook in admission_webhooks(snapshot)
            if hook.webhook.name == name and hook.webhook.fails_closed
        ]
        if host := trial.refusal.host:
            namesakes = [hook for hook in namesakes if _host(hook) == host] or [
                hook for hook in namesakes if not _host(hook)
            ]
        return _called_among(snapshot, namesakes, query)
    called = [hook for hook in admission_webhooks(snapshot) if may_call(snapshot, hook, query)]
    mutating = [hook for hook in called if hook.mutates]
    if trial.has_bad_patch:
        return mutating
    # Mutating webhooks are called in turn, and validating ones all at once.
    longest = max((hook.webhook.timeout_seconds for hook in called if not hook.mutates), default=0)
    total = longest + sum(hook.webhook.timeout_seconds for hook in mutating)
    return called if total >= LONGEST_WRITE_SECONDS else []


def has_answered(snapshot: Snapshot, hook: AdmissionWebhook, query: DryRun) -> bool:
    """Whether the webhook certainly answered a request that meets its rules and selectors.

    The order is: mutating webhooks in turn, validation, policies, validating webhooks, quotas.
    """
    trial = snapshot.trial(query)
    name, is_denied = trial.refusal.webhook, trial.refusal.by == "webhook"
    everyone = admission_webhooks(snapshot)
    refusers = [index for index, each in enumerate(everyone) if each.webhook.name == name]
    if is_denied and [everyone[index] for index in refusers] == [hook]:
        return True
    if hook.webhook.match_conditions:  # only the server knows whether they were met
        return False
    if name:
        own = everyone.index(hook)
        passed = all(own < index or (own == index and is_denied) for index in refusers)
        return hook.mutates and bool(refusers) and passed
    if trial.outcome == "accepted" or trial.refusal.has("quota"):
        return True
    return hook.mutates and trial.refusal.has("invalid")


def _host(hook: AdmissionWebhook) -> str | None:
    service = hook.webhook.client_config.service
    return service.host if service else None
