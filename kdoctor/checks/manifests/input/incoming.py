"""The tool that will apply the `-f` manifests, and those of them that it will really apply."""

from collections import Counter
from dataclasses import replace

from kdoctor.checks.manifests.deployers.kinds import deployer_kind
from kdoctor.checks.manifests.input.outlines import LAST_APPLIED
from kdoctor.checks.manifests.input.pairing import deployer_of
from kdoctor.checks.manifests.input.placing import Incoming, given, live_metadata, place
from kdoctor.checks.manifests.input.replaced import Part, existing, owners, part_of, replaced_by
from kdoctor.facts.installations.applier import UNKNOWN, Applier
from kdoctor.facts.installations.tools import APPLIERS, PARENTS, TOOLS, as_parent
from kdoctor.model.options import Tool
from kdoctor.model.refs import Key
from kdoctor.model.shapes import Metadata
from kdoctor.model.snapshot import Snapshot, derived

MANAGED_BY = "app.kubernetes.io/managed-by"
_BY_MANAGER = {
    writer: kind.usual.tool for kind in PARENTS if not kind.runs_helm() for writer in kind.writers
}
_BY_MARK = {each.domain: each.applier.tool for each in TOOLS}
_FEW = 2  # so few may have been made by hand, before the chart was first installed


def applier_of(snapshot: Snapshot, item: Incoming) -> Applier:
    """With the options that the manifest's own marks set."""
    return applier_of_part(snapshot, part_of(snapshot, item)).for_object(item.marks)


@derived
def applier_of_part(snapshot: Snapshot, part: Part) -> Applier:
    """What --rendered gives is applied as its deployer's new spec says, whatever --applier is."""
    deployer = deployer_of(snapshot, part.bundle)
    kind = deployer and deployer_kind(deployer.group, deployer.kind)
    flag = None if part.bundle.deployer else snapshot.options.change.applier
    applier = _applier(snapshot, part, kind.tool if kind else flag)
    parent = deployer and as_parent(deployer)
    return parent.applier(applier) if parent else applier


def _applier(snapshot: Snapshot, part: Part, told: Tool | None) -> Applier:
    known = part.installation.applier if part.installation else UNKNOWN
    if known.tool and told in (None, known.tool, known.run_by):
        return known
    applier = APPLIERS[told or _inferred_tool(snapshot, part)]
    writers = (each for _, live in existing(snapshot, part) for each in live.managed_fields)
    own = [each.operation for each in writers if each.manager == applier.manager]
    if own and applier.has_both_ways:
        is_applied = "Apply" in own
        annotates = applier.annotates and not is_applied
        return replace(applier, server_side=is_applied, annotates=annotates)
    return applier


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
    return [
        replace(item, always_created=is_generated or is_a_hook)
        for item in place(snapshot, applied)
        for is_generated in [not item.manifest.body["metadata"].get("name")]
        for is_a_hook in [applier_of(snapshot, item).creates_anew(item.marks)]
    ]


@derived
def incoming_by_key(snapshot: Snapshot) -> dict[Key, Incoming]:
    return {item.ref.key: item for item in incoming(snapshot)}


def is_left_out(snapshot: Snapshot, item: Incoming) -> bool:
    applier, exists = applier_of(snapshot, item), live_metadata(snapshot, item) is not None
    installation = replaced_by(snapshot, item)
    if item.manifest.from_crds_folder and not applier.upgrades_crds:
        return exists or bool(installation and installation.record and not applier.adds_crds)
    return applier.ignores(item.marks, exists, is_upgrade=installation is not None)
