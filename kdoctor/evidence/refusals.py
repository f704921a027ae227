"""Who refused a dry run, read from the server's answer."""

import re
from dataclasses import dataclass

from kdoctor.evidence.admission import GROUP, Hook, hooks
from kdoctor.evidence.crds import CONVERSION
from kdoctor.model.findings import Blocker
from kdoctor.model.queries import Trial
from kdoctor.model.refs import ObjectRef, Resource, crd_ref
from kdoctor.model.snapshot import Snapshot

_UNANSWERED = re.compile(r'failed calling webhook "([^"]+)"')
_DENIED = re.compile(r'admission webhook "([^"]+)" denied')
_POLICY = re.compile(r"ValidatingAdmissionPolicy '([^']+)'")


@dataclass(frozen=True)
class Refuser:
    blocker: Blocker | None  # None: the server itself, usually over the object's schema
    name: str
    dead: bool = False  # it did not answer at all, which the `webhooks` check reports


def refuser(snapshot: Snapshot, trial: Trial, resource: Resource) -> Refuser:
    if "conversion webhook for" in trial.message:
        return Refuser(Blocker(crd_ref(resource.name), CONVERSION), "its conversion webhook", True)
    if policy := _POLICY.search(trial.message):
        ref = ObjectRef(GROUP, "ValidatingAdmissionPolicy", None, policy[1])
        return Refuser(Blocker(ref), str(ref))
    for hook in hooks(snapshot):
        if left_unanswered(hook, trial):
            return Refuser(hook.blocker, f"webhook {hook.webhook.name}", dead=True)
    if named := _DENIED.search(trial.message) or _UNANSWERED.search(trial.message):
        namesakes = [hook for hook in hooks(snapshot) if hook.webhook.name == named[1]]
        namesakes.sort(key=lambda hook: not hook.webhook.covers(resource))
        return Refuser(namesakes[0].blocker if namesakes else None, f"webhook {named[1]}")
    return Refuser(None, "the API server")


def left_unanswered(hook: Hook, trial: Trial) -> bool:
    named = _UNANSWERED.search(trial.message)
    if not named or named[1] != hook.webhook.name or not hook.webhook.fails_closed:
        return False
    # Two configurations may use one webhook name; the address tells them apart.
    service = hook.webhook.client_config.service
    if service and "https://" in trial.message:
        return f"https://{service.name}.{service.namespace}.svc" in trial.message
    return True
