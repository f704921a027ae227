"""Releases whose last operation failed, or never ended."""

from kdoctor.checks.helm.hooks import Hook, existing, still_live, unfinished_hook
from kdoctor.facts.installations.helm.releases import (
    deployer_of,
    has_revision,
    helm_command,
    object_ref,
    release_ref,
)
from kdoctor.facts.workloads.own_pods import pods_of
from kdoctor.model.cause import logs_command
from kdoctor.model.check import Code
from kdoctor.model.findings import Advice, Finding, Fix
from kdoctor.model.release import Release
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, show_duration, some
from kdoctor.resources.data_kinds import named_with_their_data
from kdoctor.resources.pod_health import pod_health

CODES = {
    "release-pending": Code(
        "Helm began an install, upgrade, rollback or uninstall and has not finished. If it was "
        "interrupted, every later operation on the release is refused.",
        "Fix the hook that failed, if one did. Make sure that no Helm command is still running. "
        "Then roll back to the last deployed revision, or uninstall the release if it was never "
        "deployed.",
    ),
    "release-failed": Code(
        "The last install, upgrade or rollback of the release failed, so the cluster may hold a "
        "mix of two revisions.",
        "Read why in `helm history`. Then upgrade again, or roll back.",
    ),
}
_IF_NO_HELM_RUNS = ", once you are sure that no Helm command is still running for it"


def pending(snapshot: Snapshot, latest: Release, deployed: Release | None) -> Finding:
    age = snapshot.age(latest.changed or snapshot.now)
    hook = unfinished_hook(snapshot, latest)
    # Helm has given up by the time that a hook has failed.
    stuck = age >= snapshot.options.stuck_after or bool(hook and hook.failure)
    state = f"has been {latest.status} for {show_duration(age)}"
    evidence = [
        *(hook.evidence if hook else ()),
        f"revision {latest.revision}, chart {latest.chart}",
    ]
    if stuck and latest.status == "uninstalling":
        live = still_live(snapshot, latest)
        left = f"it still has {count(len(live), 'object')}: {some(live, 5)}"
        evidence.append(left if live else "none of its objects is left")
    return Finding(
        code="release-pending",
        severity="error" if stuck else "info",
        object=release_ref(latest),
        message=f"The Helm release {latest} {state}{_because(hook)}.",
        evidence=tuple(evidence),
        details={"release": str(latest), "status": latest.status},
        advice=_about_the_hook(snapshot, hook) if stuck else (),
        fix=(_by_its_deployer(snapshot, latest) or _way_out(snapshot, latest, deployed, hook))
        if stuck
        else None,
    )


def failed(snapshot: Snapshot, latest: Release, deployed: Release | None) -> Finding:
    hook = unfinished_hook(snapshot, latest)
    back = _roll_back(snapshot, latest, deployed, "") if deployed else None
    history = Advice("Read why it failed", helm_command(snapshot, latest, "history", latest.name))
    return Finding(
        code="release-failed",
        severity="warning",
        object=release_ref(latest),
        message=f"Revision {latest.revision} of the Helm release {latest} failed{_because(hook)}.",
        evidence=(
            *(hook.evidence if hook else ()),
            f"revision {deployed.revision} is the deployed one"
            if deployed
            else "no revision is deployed",
        ),
        details={"release": str(latest), "status": latest.status},
        advice=_about_the_hook(snapshot, hook) or (history,),
        fix=_by_its_deployer(snapshot, latest) or back,
    )


def _because(hook: Hook | None) -> str:
    if hook is None:
        return ""
    if hook.failure:
        return f": its hook {hook.ref} failed, and {hook.failure}"
    if hook.obstacle:
        return f": its hook {hook.obstacle}"
    state = "has not finished" if hook.exists else "did not finish, and is gone"
    return f": its hook {hook.ref} {state}"


def _about_the_hook(snapshot: Snapshot, hook: Hook | None) -> tuple[Advice, ...]:
    if not (hook and hook.exists):
        return ()
    if hook.advice:
        return hook.advice
    # A Job may delete its pods as it fails.
    if not pods_of(snapshot, hook.ref) and snapshot.has(pod_health(hook.ref.namespace)):
        cure = "It has no pod, and so no log. Run Helm again, and read the log while the hook runs"
        return (Advice(cure, snapshot.options.kubectl("describe", hook.ref)),)
    return (Advice("Fix the hook, and run Helm again", logs_command(snapshot, hook.ref)),)


def _way_out(
    snapshot: Snapshot, latest: Release, deployed: Release | None, hook: Hook | None
) -> Fix | None:
    if latest.status not in ("uninstalling", "pending-install"):
        return _roll_back(snapshot, latest, deployed, _IF_NO_HELM_RUNS)
    preview = snapshot.options.command(
        "kdoctor", "check", "--uninstall", latest.name, namespace=latest.namespace
    )
    words, says = ["uninstall", latest.name], [f"Uninstall the release{_IF_NO_HELM_RUNS}"]
    if hook and latest.status == "uninstalling":
        words.append("--no-hooks")
        says.append(
            f"This skips the cleanup of {hook.ref} and of every other hook, so what they would "
            "have removed stays behind, inside the cluster or outside it"
        )
    elif latest.delete_hooks:
        says.append(f"Its hook {some(latest.delete_hooks)} runs, and may destroy what it manages")
    lost = named_with_their_data(still_live(snapshot, latest))
    says.append(f"That deletes its values and its history{f', and {lost}' if lost else ''}")
    says.append(f"To see all that goes, first run `{preview}`")
    return Fix.manual(". ".join(says), helm_command(snapshot, latest, *words))


def _by_its_deployer(snapshot: Snapshot, release: Release) -> Fix | None:
    deployer = deployer_of(snapshot, release)
    return deployer.retry(snapshot) if deployer and not deployer.spec.suspend else None


def _roll_back(
    snapshot: Snapshot, latest: Release, deployed: Release | None, when: str
) -> Fix | None:
    """Helm deletes what the latest revision has and the target lacks."""
    revision = deployed.revision if deployed else latest.revision - 1
    if not has_revision(snapshot, latest, revision):
        return None
    old = {object_ref(snapshot, latest, each) for each in (deployed.templated if deployed else ())}
    own = (object_ref(snapshot, latest, each) for each in latest.objects if not each.kept)
    lost = named_with_their_data(existing(snapshot, [ref for ref in own if ref not in old]))
    says = f"That undoes the changes of revision {latest.revision}, and deletes no object"
    if lost and deployed:
        says = f"That deletes what revision {latest.revision} added: {lost}"
    elif lost:
        says = f"That deletes those of these that revision {revision} lacks: {lost}"
    command = helm_command(snapshot, latest, "rollback", latest.name, str(revision))
    return Fix.manual(f"Roll back to revision {revision}{when}. {says}", command)
