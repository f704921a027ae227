"""The tool that will apply the `-f` manifests, and those of them that it will really apply."""

from collections import Counter
from dataclasses import replace

from kdoctor.checks.manifests.deployers.kinds import deployer_kind
from kdoctor.checks.manifests.input.apply_entries import apply_managers, main_applier
from kdoctor.checks.manifests.input.commanded import as_commanded, as_its_hook_applies
from kdoctor.checks.manifests.input.outlines import LAST_APPLIED
from kdoctor.checks.manifests.input.pairing import default_home, deployer_of
from kdoctor.checks.manifests.input.placing import Incoming, given, live_metadata, place
from kdoctor.checks.manifests.input.replaced import Part, existing, owners, part_of
from kdoctor.facts.installations.applier import Applier, Subject
from kdoctor.facts.installations.helm import releases as helm
from kdoctor.facts.installations.helm.applying import HELM, UNKNOWN, Helm
from kdoctor.facts.installations.installation import Installation
from kdoctor.facts.installations.tools import APPLIERS, PARENTS, TOOLS, as_parent
from kdoctor.model.options import Tool
from kdoctor.model.refs import Key
from kdoctor.model.shapes import Metadata
from kdoctor.model.snapshot import Snapshot, derived, for_each

MANAGED_BY = "app.kubernetes.io/managed-by"
_BY_MANAGER = {
    writer: kind.usual.tool for kind in PARENTS if not kind.runs_helm() for writer in kind.writers
}
_BY_MARK = {each.domain: each.applier.tool for each in TOOLS}
_FEW = 2  # so few may have been made by hand, before the chart was first installed


def applier_of(snapshot: Snapshot, item: Incoming) -> Applier:
    """With what the marks on the manifest, and on the live object, make of it."""
    return _appliers(snapshot)[id(item.manifest)]


@derived
def _appliers(snapshot: Snapshot) -> dict[int, Applier]:
    def of(item: Incoming) -> tuple[int, Applier]:
        manifest, usual = item.manifest, applier_of_part(snapshot, part_of(snapshot, item))
        marks = manifest.marks("labels"), manifest.marks("annotations")
        subject = Subject(
            item.ref, *marks, live_metadata(snapshot, item), manifest.from_crds_folder
        )
        if usual.tool is None and subject.live and (managers := apply_managers(subject.live)):
            manager = main_applier(snapshot, part_of(snapshot, item))
            usual = replace(usual, server_side=manager in managers, manager=manager)
        return id(manifest), usual.for_object(snapshot, subject)

    found = dict(for_each(of, given(snapshot)))
    running = {(i.ref.kind, i.ref.name) for i in given(snapshot) if not found[id(i.manifest)].skips}
    for item in given(snapshot):
        if hook := item.manifest.applied_by:
            own, is_run = found[id(item.manifest)], (hook.kind, hook.name) in running
            is_there = hook.verb == "create" and live_metadata(snapshot, item)
            if is_run and not is_there:
                found[id(item.manifest)] = as_its_hook_applies(hook)
            elif not item.manifest.from_crds_folder:
                found[id(item.manifest)] = replace(own, skips=True)
    return found


@derived
def applier_of_part(snapshot: Snapshot, part: Part) -> Applier:
    """What --rendered gives is applied as its deployer's new spec says, whatever --applier is."""
    deployer = deployer_of(snapshot, part.bundle)
    kind = deployer and deployer_kind(deployer.group, deployer.kind)
    flag = None if part.bundle.deployer else snapshot.options.change.applier
    applier = _applier(snapshot, part, kind.tool if kind else flag)
    if (command := snapshot.options.change.command) and not part.bundle.deployer:
        return as_commanded(command, _applier(snapshot, part, "helm"))
    if not (deployer and (parent := as_parent(deployer))):
        return applier
    if part.old and (release := part.old.release):
        home = deployer.namespace or default_home(snapshot)
        has_new_chart = part.bundle.is_chart and part.bundle.charts != part.old.charts
        if why := parent.why_reinstalled(home, release, has_new_chart):
            return replace(parent.applier(snapshot, None), reinstalls=why)
    return parent.applier(snapshot, applier if _is_an_upgrade(snapshot, part) else None)


def _applier(snapshot: Snapshot, part: Part, told: Tool | None) -> Applier:
    known = part.installation.applier if part.installation else UNKNOWN
    if told == "helm3" and known.tool == "helm":
        return HELM.upgrading(server_side=False)
    if known.tool and (not told or APPLIERS[told].tool in (known.tool, known.run_by)):
        return known
    applier = APPLIERS[told or _inferred_tool(snapshot, part)]
    if applier.tool == "helm" and isinstance(applier, Helm) and _is_an_upgrade(snapshot, part):
        # With no record to tell, a CRD that the cluster lacks may be meant for an install.
        is_offline = snapshot.options.change.offline
        applier = replace(
            applier, actions=("upgrade",), crds="applied" if is_offline else "created"
        )
    writers = (each for _, live in existing(snapshot, part) for each in live.managed_fields)
    own = [each.operation for each in writers if each.manager == applier.manager]
    if own and applier.has_both_ways:
        return replace(applier, server_side="Apply" in own)
    return applier


@derived
def uninstalled_first(snapshot: Snapshot, part: Part) -> Installation | None:
    """The release itself, since what the old spec of its parent would keep no longer counts."""
    applier, release = applier_of_part(snapshot, part), part.old and part.old.release
    if not (applier.reinstalls and release):
        return None
    return replace(helm.installation(snapshot, release), orphans=applier.orphans)


def _is_an_upgrade(snapshot: Snapshot, part: Part) -> bool:
    return bool(part.installation or owners(snapshot, part))


def _inferred_tool(snapshot: Snapshot, part: Part) -> Tool | None:
    live = existing(snapshot, part)
    by_gitops = [
        *(each.parent.usual.tool for each in owners(snapshot, part) if each.parent),
        *(_BY_MANAGER.get(each.manager) for _, meta in live for each in meta.managed_fields),
    ]
    if tool := next(filter(None, by_gitops), None):
        return tool
    by_kubectl = [(item, meta, tool) for item, meta in live if (tool := _kubectl_way(meta))]
    usual = next((t for t, _ in Counter(t for _, _, t in by_kubectl).most_common()), None)
    if part.bundle.is_chart or (not part.items and part.old and part.old.is_a_release):
        # `helm template | kubectl apply` leaves Helm's label. Charts bear any tool's marks.
        is_labelled = any(meta.labels.get(MANAGED_BY) == "Helm" for _, meta, _ in by_kubectl)
        is_piped = (is_labelled or len(by_kubectl) > _FEW) and not owners(snapshot, part)
        return usual if is_piped else "helm"
    domains = (key.partition("/")[0] for item in part.items for key in item.marks)
    return next(filter(None, map(_BY_MARK.get, domains)), usual)


def _kubectl_way(meta: Metadata) -> Tool | None:
    if any((each.manager, each.operation) == ("kubectl", "Apply") for each in meta.managed_fields):
        return "server-side"
    return "kubectl" if LAST_APPLIED in meta.annotations else None


@derived
def incoming(snapshot: Snapshot) -> list[Incoming]:
    applied = [item.manifest for item in given(snapshot) if not is_left_out(snapshot, item)]
    return [_as_applied(snapshot, item) for item in place(snapshot, applied)]


def _as_applied(snapshot: Snapshot, item: Incoming) -> Incoming:
    applier = applier_of(snapshot, item)
    first = uninstalled_first(snapshot, part_of(snapshot, item))
    hook, is_generated = applier.hook, not item.manifest.body["metadata"].get("name")
    is_new_hook = bool(hook and (hook.deleted_first or hook.is_created))
    goes = first is not None and item.ref.key in first.objects
    return replace(
        item,
        always_created=is_generated or is_new_hook or goes or applier.recreates == "always",
        is_hook=hook is not None,
        is_reinstalled=goes,
    )


@derived
def incoming_by_key(snapshot: Snapshot) -> dict[Key, Incoming]:
    return {item.ref.key: item for item in incoming(snapshot)}


def is_left_out(snapshot: Snapshot, item: Incoming) -> bool:
    return applier_of(snapshot, item).skips
