"""Changes to what a HelmRelease, an Application or their like deploys, if it was not rendered."""

import re
import shlex
from collections.abc import Iterator

from kdoctor.checks.manifests.deployers.kinds import deployer_kind, is_written, text_at
from kdoctor.checks.manifests.deployers.redeployed import (
    Deployer,
    Redeployed,
    address_of,
    given_deployers,
    redeployed,
    uncompared,
)
from kdoctor.checks.manifests.input.bundles import Bundle
from kdoctor.checks.manifests.input.replaced import Part, parts, replacing
from kdoctor.checks.manifests.pruning.dropped import dropped
from kdoctor.facts import installations
from kdoctor.model.check import Code
from kdoctor.model.errors import KdoctorError, did_you_mean
from kdoctor.model.findings import Result, Unread, Untested
from kdoctor.model.snapshot import Snapshot

CODES: dict[str, Code] = {}
_REASON = "unrendered"
_EXACT_VERSION = re.compile(r"v?(\d+\.\d+\.\d+(?:-[\w.-]+)?)")


def run(snapshot: Snapshot) -> Iterator[Result]:
    changes = redeployed(snapshot)
    _require_deployers(snapshot, [*given_deployers(snapshot), *(e.deployer for e in changes)])
    for each in changes:
        if what_to_do := _what_is_lacking(snapshot, each):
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
    part = next((each for each in parts(snapshot) if _renders(each.bundle, deployer)), None)
    # The cluster tells what a GitOps parent has deployed, and Helm's records what a release has.
    is_told = installations.is_a_parent(deployer.address.written)
    is_told = not offline and (is_told or (part is None and deployer.kind.tool == "helm"))
    needs_the_old = not (is_told or change.is_new or (part and part.installation))
    old = "Render the old version too, and add that file with another --replaces"
    if part is None:
        file = shlex.quote(f"./{deployer.address.name}.rendered.yaml")
        flag = f"--rendered {shlex.quote(deployer.address.written)}={file}"
        advice = f"Run `{_render_command(deployer)} > {file}`, and check again with `{flag}`"
        return f"and what it deploys was not judged. {advice}{f'. {old}' if needs_the_old else ''}"
    if _is_another_version(deployer, part):
        return "but --rendered holds another version of its chart. Render the version that it names"
    return f"and nothing tells what it deployed before. {old}" if needs_the_old else None


def _renders(bundle: Bundle, deployer: Deployer) -> bool:
    return is_written(bundle.deployer or "", *deployer.address)


def _render_command(deployer: Deployer) -> str:
    """It has names, and leaves the rest to be filled in: a version or a URL is a value too."""
    kind, address = deployer.kind, deployer.address
    body = deployer.item.manifest.body if deployer.item else {}
    target = kind.target_of(body)
    release = text_at(body, "spec.releaseName") or "-".join(filter(None, (target, address.name)))
    words = {
        "name": address.name,
        "namespace": address.namespace,
        "target": (target or address.namespace) if body else "NAMESPACE",
        "release": release if body else "RELEASE",
    }
    has_a_chart = text_at(body, "spec.source.chart") or text_at(body, "spec.sources.chart")
    command = kind.render if has_a_chart or not kind.render_path else kind.render_path
    return shlex.join(each.format(**words) for each in command.split())


def _is_another_version(deployer: Deployer, part: Part) -> bool:
    body = deployer.item.manifest.body if deployer.item else {}
    wanted = _EXACT_VERSION.fullmatch(text_at(body, f"spec.{deployer.kind.version}"))
    # With a path into Git, the version is a tag of the repository.
    if not wanted or text_at(body, "spec.source.path"):
        return False
    own = (m for m in part.bundle.manifests if "/charts/" not in (m.location.template or ""))
    labels = set(filter(None, (each.marks("labels").get("helm.sh/chart") for each in own)))
    versions = {found[1] for each in labels if (found := _EXACT_VERSION.search(each))}
    return bool(versions) and wanted[1] not in versions


def _require_deployers(snapshot: Snapshot, known: list[Deployer]) -> None:
    deploying = [each for each in known if each.kind.render]
    for part in parts(snapshot):
        written = part.bundle.deployer
        is_live = part.old and not part.old.bundle
        if written and not (is_live or any(_renders(part.bundle, each) for each in deploying)):
            hint = did_you_mean(written, (each.address.written for each in deploying))
            raise KdoctorError(f"--rendered: {written} deploys nothing in the manifests{hint}.")


def _removed(snapshot: Snapshot) -> Iterator[Unread]:
    """With a cluster, the removal is followed into what the object has deployed."""
    for part in replacing(snapshot):
        for key in sorted(dropped(snapshot, part).deleted, key=str):
            if (kind := deployer_kind(*key[:2])) and kind.render:
                written = address_of(snapshot, key).written
                how = "Check this against the cluster"
                if not installations.is_a_parent(written):
                    how = "See what it has deployed, and then pass --allow-incomplete"
                why = "it is deleted, and what it deployed may go with it"
                yield Unread(written, _REASON, f"{why}. {how}")
