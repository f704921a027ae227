"""Changes to what a HelmRelease, an Application or their like deploys, if it was not rendered."""

from collections.abc import Iterator

from kdoctor.checks.manifests.deployers.kinds import deployer_kind
from kdoctor.checks.manifests.deployers.redeployed import (
    Deployer,
    Redeployed,
    address_of,
    given_deployers,
    is_followed,
    redeployed,
    uncompared,
)
from kdoctor.checks.manifests.deployers.rendering import (
    how_to_render,
    is_another_version,
    is_its_definition,
    renders,
)
from kdoctor.checks.manifests.input.bundles import Bundle
from kdoctor.checks.manifests.input.pairing import all_bundles, is_remote, pairs
from kdoctor.checks.manifests.input.replaced import parts, replacing
from kdoctor.checks.manifests.pruning.dropped import dropped
from kdoctor.facts import installations
from kdoctor.model.check import Code
from kdoctor.model.errors import KdoctorError, did_you_mean
from kdoctor.model.findings import Result, Unread, Untested
from kdoctor.model.snapshot import Snapshot

CODES: dict[str, Code] = {}
_REASON = "unrendered"
_ELSEWHERE = (
    "it deploys to another cluster, so what it deploys was not judged. Render that, check it "
    "against that cluster with -f, and pass --allow-incomplete here"
)


def run(snapshot: Snapshot) -> Iterator[Result]:
    changes = redeployed(snapshot)
    known = [*given_deployers(snapshot), *(each.deployer for each in changes)]
    known = [each for each in known if each.kind.render]
    followed = snapshot.options.change.deployments
    rendered = [e for e in all_bundles(snapshot) if e.deployer and e.deployer not in followed]
    for bundle in rendered:
        _require_one_deployer(snapshot, bundle, known)
    remote = [
        e for e in given_deployers(snapshot) if e.item and is_remote(snapshot, e.item.manifest)
    ]
    for deployer in remote:
        is_changed = any(each.deployer is deployer for each in changes)
        if is_changed or any(renders(each, deployer) for each in rendered):
            yield Unread(deployer.address.written, _REASON, _ELSEWHERE)
    for each in changes:
        if each.deployer not in remote and (what_to_do := _what_is_lacking(snapshot, each)):
            yield Unread(each.deployer.address.written, _REASON, f"{each.why}, {what_to_do}")
    for item in uncompared(snapshot):
        why = "there is nothing to compare it with, so a change to what is deployed would go unseen"
        yield Untested(item.ref, _REASON, why)
    if snapshot.options.change.offline:
        yield from _removed(snapshot)


def _what_is_lacking(snapshot: Snapshot, change: Redeployed) -> str | None:
    deployer, offline = change.deployer, snapshot.options.change.offline
    if not deployer.kind.render:
        return (
            "and nothing in sight deploys from it. Add what will to the manifests, or pass "
            "--allow-incomplete"
        )
    part = next((each for each in parts(snapshot) if renders(each.bundle, deployer)), None)
    # The cluster tells what a GitOps parent has deployed, and Helm's records what a release has.
    is_told = installations.is_a_parent(deployer.address.written)
    is_told = not offline and (is_told or (part is None and deployer.kind.tool == "helm"))
    needs_the_old = not (is_told or change.is_new or (part and part.installation))
    old = "Render the old version too, and add that file with another --replaces"
    if part is None:
        advice = how_to_render(deployer)
        return f"and what it deploys was not judged. {advice}{f'. {old}' if needs_the_old else ''}"
    if is_another_version(deployer, part.bundle):
        return "but --rendered holds another version of its chart. Render the version that it names"
    return f"and nothing tells what it deployed before. {old}" if needs_the_old else None


def _require_one_deployer(snapshot: Snapshot, bundle: Bundle, known: list[Deployer]) -> None:
    written = bundle.deployer or ""
    named = {each.address.written: each for each in known if renders(bundle, each)}
    if len(named) > 1:
        raise KdoctorError(
            f"--rendered: {written} could be {' or '.join(sorted(named))}. Name one of them."
        )
    if any(is_its_definition(each, bundle) for each in named.values()):
        raise KdoctorError(
            f"--rendered: the file for {written} holds that object itself. Give what it deploys; "
            "without --rendered, kdoctor prints the command that renders that."
        )
    olds = (each.old for each in pairs(snapshot) if each.bundle is bundle)
    if not (named or any(old and not old.bundle for old in olds)):
        hint = did_you_mean(written, (each.address.written for each in known))
        raise KdoctorError(f"--rendered: {written} deploys nothing in the manifests{hint}.")


def _removed(snapshot: Snapshot) -> Iterator[Unread]:
    """With a cluster, the removal is followed into what the object has deployed."""
    for part in replacing(snapshot):
        for key in sorted(dropped(snapshot, part).deleted, key=str):
            kind, is_moved = deployer_kind(*key[:2]), key in dropped(snapshot, part).moved
            if kind and kind.render and (is_moved or not is_followed(snapshot, kind)):
                written = address_of(snapshot, key).written
                how = "Check this against the cluster"
                if not installations.is_a_parent(written):
                    how = "See what it has deployed, and then pass --allow-incomplete"
                why = "it is deleted, and what it deployed may go with it"
                yield Unread(written, _REASON, f"{why}. {how}")
