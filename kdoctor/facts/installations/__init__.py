"""Sets of objects, and the tools that manage them. tools.py lists the GitOps tools."""

import re
from dataclasses import replace

from kdoctor.facts.installations import deleting, manifests
from kdoctor.facts.installations.flux.helm_release import HelmRelease
from kdoctor.facts.installations.helm import releases as helm
from kdoctor.facts.installations.installation import Installation
from kdoctor.facts.installations.interface import Parent
from kdoctor.facts.installations.lookup import Wanted, the_one
from kdoctor.facts.installations.owners import recreators
from kdoctor.facts.installations.tools import PARENTS, parent_kind
from kdoctor.model.errors import KdoctorError
from kdoctor.model.queries import Objects
from kdoctor.model.release import Release
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived

_FORMS = {each.kind.lower(): each for each in PARENTS}  # as the user writes them


def find(snapshot: Snapshot, written: str, anywhere: bool = False) -> Installation | None:
    """By `KIND/[NAMESPACE/]NAME`, a Helm release's name, or a path. None if it may be unread.

    With `anywhere`, -n only decides between namesakes.
    """
    preflight = snapshot.options.change.preflight
    if preflight and preflight.deleting:
        return deleting.installation(snapshot, preflight.deleting)
    if manifests.is_a_path(written):
        return manifests.applied(snapshot, written)
    found = re.fullmatch(r"(?:([^/]+)/(?:([^/]+)/)?)?([^/]+)", written)
    kind = (found[1] or "helm").lower() if found else ""
    if not found or kind not in ("helm", *_FORMS):
        forms = ", ".join(f"{each}/NAME" for each in ("helm", *_FORMS))
        hint = "start a path with ./, and give a namespace with -n"
        raise KdoctorError(f"{written!r} is not NAME, {forms} or a path; {hint}.")
    home = found[2] or snapshot.options.change.home
    wanted = Wanted(kind, found[3], home, may_be_elsewhere=anywhere and not found[2])
    if kind == "helm":
        release = helm.find(snapshot, wanted)
        return of_release(snapshot, release) if release else None
    parent = _find_parent(snapshot, _FORMS[kind], wanted)
    return of_parent(snapshot, parent) if parent else None


def _find_parent(snapshot: Snapshot, kind: type[Parent], wanted: Wanted) -> Parent | None:
    query = replace(kind.query(), optional="")
    if snapshot.answer(query).reason == "excluded":
        what = f"{wanted.kind} {wanted.name}"
        raise KdoctorError(f"The {what} cannot be read, since its type is excluded.")
    if not snapshot.has(query):
        return None
    found = snapshot.objects(query)
    places = [(each.ref("", wanted.kind), {each.metadata.namespace, each.target}) for each in found]
    return found[the_one(wanted.kind, wanted, places)]


def is_a_parent(written: str) -> bool:
    return written.partition("/")[0].lower() in _FORMS


def of_release(snapshot: Snapshot, release: Release) -> Installation:
    deployer = helm.deployer_of(snapshot, release)
    if deployer and not deployer.spec.suspend:
        return of_parent(snapshot, deployer)
    by_helm = helm.installation(snapshot, release)
    if not deployer:
        return by_helm
    its = f"its {deployer.usual.title} {deployer.kind}"
    comeback = f"{its} is suspended, and will install it again once it is resumed"
    return replace(by_helm, caveats=(*by_helm.caveats, comeback))


def of_parent(snapshot: Snapshot, parent: Parent) -> Installation:
    ref = parent.ref(parent.group(), parent.kind)
    known = Installation(
        ref=ref,
        title=f"the {parent.usual.title} {ref}",
        noun=parent.kind,
        removal=snapshot.options.kubectl("delete", ref),
        detach=parent.detach,
        home=parent.target,
        overrules_namespaces=parent.overrules_namespaces,
        caveats=recreators(parent.metadata),
    )
    if not parent.is_local(snapshot):
        return replace(known, unread="it deploys to another cluster")
    if isinstance(parent, HelmRelease) and (release := helm.deployed_by(snapshot, parent)):
        by_helm = helm.installation(snapshot, release, not parent.spec.uninstall.disable_hooks)
        return parent.with_release(snapshot, known, by_helm)
    return parent.installation(snapshot, known)


def managed_by(snapshot: Snapshot, entry: Entry) -> Installation | None:
    """What this object stands for, if it is a GitOps parent."""
    if not (kind := parent_kind(entry.resource.group, entry.resource.kind)):
        return None
    parent = _by_uid(snapshot, replace(kind.query(), optional="")).get(entry.metadata.uid)
    return of_parent(snapshot, parent) if parent else None


def parent_at(snapshot: Snapshot, entry: Entry) -> Parent | None:
    """The object with its spec, if it is a GitOps parent that can be read."""
    resource, meta = entry
    kind = parent_kind(resource.group, resource.kind)
    return _by_uid(snapshot, kind.query(meta.namespace)).get(meta.uid) if kind else None


@derived
def _by_uid(snapshot: Snapshot, query: Objects[Parent]) -> dict[str | None, Parent]:
    return {each.metadata.uid: each for each in snapshot.objects(query)}
