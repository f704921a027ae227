"""What keeps Flux from applying a Kustomization, and shows only in the whole repository."""

from collections.abc import Iterator

from kdoctor.checks.manifests.deployers.kinds import Address, all_at, text_at
from kdoctor.checks.manifests.input.incoming import applier_of, incoming
from kdoctor.checks.manifests.input.placing import Incoming
from kdoctor.checks.manifests.input.replaced import old_manifests
from kdoctor.facts.installations.versions import is_at_least
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.grouping import reach
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some

CODES = {
    "manifest-variable-unset": Code(
        "A Flux Kustomization substitutes variables, and its manifests use one that has neither a "
        "value nor a default. kustomize-controller 1.9 and later fail on it. Older versions "
        "insert an empty value.",
        "Set it in postBuild, give it a default as in ${NAME:=a}, or escape it as $${NAME}.",
    ),
}
_IS_STRICT = (1, 9)  # StrictPostBuildSubstitutions, in its internal/features/features.go


def run(snapshot: Snapshot) -> Iterator[Finding]:
    if snapshot.options.change.deployments:
        yield from _unset_variables(snapshot)
        yield from _late_crds(snapshot)


def _unset_variables(snapshot: Snapshot) -> Iterator[Finding]:
    for each in snapshot.options.change.deployments.values():
        if not each.unset:
            continue
        own, is_strict = each.definition, is_at_least(snapshot, "kustomize-controller", _IS_STRICT)
        ref = own.ref()
        outcomes = {
            True: "Flux refuses that by default",
            False: "Flux puts nothing in their place",
            None: "Flux refuses that from kustomize-controller 1.9 on, and else leaves them empty",
        }
        yield Finding(
            code="manifest-variable-unset",
            severity="error" if is_strict else "warning",
            object=ref,
            message=f"The {ref} uses variables that have no value: {some(each.unset)}.",
            evidence=(outcomes[is_strict],),
            fix=CODES["manifest-variable-unset"].fix,
        )


def _late_crds(snapshot: Snapshot) -> Iterator[Finding]:
    """Flux applies nothing of a Kustomization while one of its kinds is missing."""
    change = snapshot.options.change
    providers = {e.crd.group_kind: e.manifest.deployer or "" for e in incoming(snapshot) if e.crd}
    for item in incoming(snapshot):
        user, provider = item.manifest.deployer, providers.get(item.ref.key[:2])
        if provider in (None, user) or applier_of(snapshot, item).tool != "flux":
            continue
        if provider and user in _waits_for(snapshot, provider) and _is_new_kind(snapshot, item):
            own = change.deployments[provider].definition
            yield item.finding(
                "manifest-kind-not-served",
                "error",
                f"needs a CRD of the {own.kind} {own.namespace}/{own.name}, which is not deployed "
                f"until {user} has been applied",
                fix=Fix.manual("Move it to a Kustomization that depends on the one with the CRD"),
            )


def _waits_for(snapshot: Snapshot, written: str) -> set[str]:
    def before(each: str) -> list[str]:
        if not (deployment := snapshot.options.change.deployments.get(each)):
            return []
        own = deployment.definition
        named = (
            Address(own.kind, text_at(e, "namespace") or own.namespace or "", text_at(e, "name"))
            for e in all_at(own.body, "spec.dependsOn")
        )
        return [*filter(None, [deployment.maker]), *(address.written for address in named)]

    return set(reach([written], before))


def _is_new_kind(snapshot: Snapshot, item: Incoming) -> bool:
    """Offline, only the base tells. Without one, the cluster may have the CRD by other means."""
    kind = item.ref.key[:2]
    if not snapshot.options.change.offline:
        return snapshot.discovery.of_kind(*kind) is None
    old = old_manifests(snapshot)
    defined = {each.crd.group_kind for each in old if each.crd}
    return bool(old) and kind not in defined | {each.ref.key[:2] for each in old}
