"""What stands in a manifest's way, as far as that shows without a dry run."""

from collections.abc import Iterator

from msgspec.structs import replace

from kdoctor.checks import crds, namespaces
from kdoctor.checks.manifests.input.incoming import (
    applier_of,
    applier_of_part,
    incoming,
    incoming_by_key,
)
from kdoctor.checks.manifests.input.placing import Incoming, given, is_update, live_metadata
from kdoctor.checks.manifests.input.replaced import part_of
from kdoctor.facts.admission.backends import webhook_fault
from kdoctor.facts.admission.matching import fail_closed_webhooks
from kdoctor.facts.installations.applier import Subject
from kdoctor.facts.objects.removed_apis import removal_of
from kdoctor.model.chart import KubectlApply
from kdoctor.model.check import Code
from kdoctor.model.errors import did_you_mean
from kdoctor.model.findings import Blocker, Finding, Fix
from kdoctor.model.refs import BUILT_IN_GROUPS, ObjectRef, crd_ref, namespace_ref
from kdoctor.model.snapshot import Snapshot, derived, for_each
from kdoctor.model.words import some
from kdoctor.resources.apiservices import aggregated
from kdoctor.resources.crds import crds_by_name, migration_command
from kdoctor.resources.namespaces import is_missing, namespaces_by_name
from kdoctor.resources.webhooks import Verb

CODES = {
    "manifest-kind-not-served": Code(
        "Neither the server nor the manifests provide this kind at this version.",
        "Install its CRD first, or move the manifest to a version that is served.",
    ),
    "manifest-crd-terminating": Code(
        "The manifest is, or needs, a CRD that is marked for deletion. The install may report "
        "success, and the CRD then vanishes with everything in it.",
        "Free the old objects so that the CRD goes, then install.",
    ),
    "manifest-namespace-terminating": Code(
        "The manifest is, or goes into, a namespace that is being deleted.",
        "Let the namespace finish deleting, then install.",
    ),
    "manifest-object-terminating": Code(
        "An object of this name is being deleted. The apply succeeds, and the object then goes.",
        "Let the deletion finish, then install. `kdoctor why` shows what holds it.",
    ),
    "manifest-namespace-missing": Code(
        "The manifest's namespace neither exists nor is created before it by the manifests.",
        "Create the namespace, or pass the right one with -n.",
    ),
    "manifest-drops-stored-version": Code(
        "The new CRD lacks a version that status.storedVersions still lists, so it is rejected.",
        "Migrate the stored objects with `kdoctor fix upgrade`. If the dropped version is the "
        "storage version, first apply a CRD that has both and stores the new one.",
    ),
    "manifest-encrypted": Code(
        "The manifest's values are encrypted with SOPS, so it was not judged. Flux decrypts them, "
        "and kubectl and Helm do not.",
        "To have it judged, pipe in `sops --decrypt FILE`.",
    ),
    "manifest-dead-webhook": Code(
        "A webhook that fails closed intercepts this object and does not answer.",
        "Fix or remove the webhook first.",
    ),
}
_OVERRIDE = "to apply it anyway, pass --skip manifests, which turns off every test of the manifests"


def run(snapshot: Snapshot) -> Iterator[Finding]:
    return (finding for _, finding in _obstacles(snapshot) if finding)


@derived
def worth_a_dry_run(snapshot: Snapshot) -> list[Incoming]:
    return [item for item, finding in _obstacles(snapshot) if not (finding or item.manifest.draft)]


@derived
def _obstacles(snapshot: Snapshot) -> list[tuple[Incoming, Finding | None]]:
    """The first obstacle of each manifest; the rest would only repeat it."""
    tests = (
        _not_served,
        _dying_crd,
        _no_namespace,
        _dying_object,
        _drops_version,
        _dead_webhook,
        _encrypted,
    )
    return for_each(
        lambda item: (item, next(filter(None, (test(snapshot, item) for test in tests)), None)),
        incoming(snapshot),
    )


def _not_served(snapshot: Snapshot, item: Incoming) -> Finding | None:
    manifest, resource = item.manifest, item.resource
    if manifest.version in resource.versions if resource else item.brings_its_api:
        return _served_too_late(snapshot, item)
    if snapshot.options.change.offline and not resource:
        return None
    failure = snapshot.discovery.failed.get(manifest.api_version)
    if removal := removal_of(manifest.api_version, manifest.kind):
        why = str(removal)
    elif failure:
        why = f"discovery of that API fails: {failure}"
    elif resource:
        why = f"{manifest.kind} is served as {some(resource.versions) or 'no version'}"
    elif manifest.group in BUILT_IN_GROUPS:
        kinds = (each.kind for each in snapshot.discovery.resources if each.group == manifest.group)
        why = f"that API group has no such kind{did_you_mean(manifest.kind, kinds)}"
    elif any(e.crd and e.crd.spec.names.kind == manifest.kind for e in given(snapshot)):
        why = "its CRD is in the manifests, but will not be applied"
    else:
        why = "its CRD is not installed or in the manifests (`helm template` needs --include-crds)"
    says = f"needs {manifest.api_version} {manifest.kind}, which the server does not serve"
    failing = (api for api, _ in aggregated(snapshot) if api.api_version == manifest.api_version)
    causes = tuple(Blocker(api.object) for api in failing)
    code, details = "manifest-kind-not-served", {"cause": says}
    fix = None if failure else CODES[code].fix
    return item.finding(code, "error", says, why, blocked_by=causes, details=details, fix=fix)


def _served_too_late(snapshot: Snapshot, item: Incoming) -> Finding | None:
    """Helm and kubectl look up every kind before they apply anything."""
    manifest, change = item.manifest, snapshot.options.change
    is_kubectls = isinstance(change.command, KubectlApply)
    is_helms = applier_of(snapshot, item).tool == "helm" and not item.is_hook
    if not ((is_helms or is_kubectls) and item.brings_its_api) or change.offline:
        return None
    crd = incoming_by_key(snapshot).get(crd_ref(item.resource.name).key) if item.resource else None
    if snapshot.discovery.serves(manifest.api_version, manifest.kind) or (
        crd and is_helms and _comes_first(snapshot, crd)
    ):
        return None
    tool = "kubectl" if is_kubectls else "Helm"
    says = f"needs {manifest.api_version} {manifest.kind} to be served before {tool} starts"
    fix = Fix.manual("Install its CRD first, in a release of its own or from crds/")
    why = "the chart's templates provide it, which is too late for Helm"
    if is_kubectls:
        fix = Fix.manual("Apply its CRD first, or run the command twice")
        why = "the same command provides it, which is too late for kubectl"
    elif crd and crd.manifest.applied_by:
        why = f"the hook {crd.manifest.applied_by} provides it, which is too late for Helm"
    return item.finding(
        "manifest-kind-not-served", "error", says, why, details={"cause": says}, fix=fix
    )


def _comes_first(snapshot: Snapshot, crd: Incoming) -> bool:
    """Whether Helm itself installs it from crds/, whatever a hook does with it afterwards."""
    helm = applier_of_part(snapshot, part_of(snapshot, crd))
    subject = Subject(crd.ref, {}, {}, live_metadata(snapshot, crd), from_crds_folder=True)
    return crd.manifest.from_crds_folder and not helm.for_object(snapshot, subject).skips


def _encrypted(snapshot: Snapshot, item: Incoming) -> Finding | None:
    if not item.is_encrypted:
        return None
    fix = Fix.manual("Pipe in `sops --decrypt FILE`")
    if snapshot.options.change.applier not in (None, "argocd", "flux"):
        says = f"is encrypted with SOPS, which {applier_of(snapshot, item).title} does not decrypt"
        return item.finding("manifest-encrypted", "error", says, fix=fix)
    says = "is encrypted with SOPS, so it was not judged; Flux decrypts it, and kubectl does not"
    return item.finding("manifest-encrypted", "info", says)


def _dying_crd(snapshot: Snapshot, item: Incoming) -> Finding | None:
    name = item.ref.name if item.crd else item.resource_name
    crd = crds_by_name(snapshot).get(name)
    return _dying(snapshot, item, crd.object, "crd") if crd and crd.terminating else None


def _no_namespace(snapshot: Snapshot, item: Incoming) -> Finding | None:
    name = item.ref.name if item.ref.is_namespace else item.ref.namespace
    namespace = namespaces_by_name(snapshot).get(name)
    if namespace and namespace.metadata.deletion_timestamp:
        return _dying(snapshot, item, namespace.object, "namespace")
    if not (name and is_missing(snapshot, name)):
        return None
    if applier_of(snapshot, item).creates_namespace == name:
        return None
    says = f"needs the namespace {name}, which does not exist"
    if own := incoming_by_key(snapshot).get(namespace_ref(name).key):
        if not _comes_too_late(snapshot, own, item):
            return None
        says = f"needs the namespace {name}, which the command creates only afterwards"
    create = snapshot.options.command("kubectl", "create", "namespace", name)
    fix = Fix.manual("Create the namespace", create)
    return item.finding(
        "manifest-namespace-missing", "error", says, fix=fix, details={"cause": says}
    )


def _comes_too_late(snapshot: Snapshot, namespace: Incoming, item: Incoming) -> bool:
    """kubectl applies manifests in the order in which it reads them."""
    if not isinstance(snapshot.options.change.command, KubectlApply) or item.manifest.deployer:
        return False
    return _places(snapshot)[id(namespace.manifest)] > _places(snapshot)[id(item.manifest)]


@derived
def _places(snapshot: Snapshot) -> dict[int, int]:
    return {id(each): place for place, each in enumerate(snapshot.options.change.manifests)}


def _dying_object(snapshot: Snapshot, item: Incoming) -> Finding | None:
    live = live_metadata(snapshot, item)
    if item.always_created or not (live and live.deletion_timestamp):
        return None
    why = snapshot.options.why(item.ref)
    fix = Fix.manual("Finish the deletion first", why)
    says = "is terminating in the cluster; what is applied now is lost"
    return item.finding("manifest-object-terminating", "error", says, _OVERRIDE, fix=fix)


def _dying(snapshot: Snapshot, item: Incoming, dying: ObjectRef, what: str) -> Finding:
    cause = crds.TERMINATING if dying.is_crd else namespaces.TERMINATING
    needs = "" if dying.key == item.ref.key else f"needs {dying}, which "
    says = f"{needs}is terminating in the cluster; what is applied now is refused or lost"
    return replace(
        item.finding(f"manifest-{what}-terminating", "error", says, _OVERRIDE),
        object=dying,
        part=f"needed-by:{item.ref.namespace or ''}:{item.ref.argument}",
        blocked_by=(Blocker(dying, cause),),
        fix=Fix.manual(
            "Finish the deletion first",
            snapshot.options.command("kdoctor", "fix", "--only", dying.argument),
        ),
    )


def dropped_stored_versions(snapshot: Snapshot, item: Incoming) -> list[str]:
    new, old = item.crd, crds_by_name(snapshot).get(item.ref.name)
    if not (new and old and is_update(snapshot, item)):
        return []
    return old.stored_outside([each.name for each in new.spec.versions])


def _drops_version(snapshot: Snapshot, item: Incoming) -> Finding | None:
    dropped = dropped_stored_versions(snapshot, item)
    if not dropped or applier_of(snapshot, item).recreates:  # which the deletions tell of
        return None
    old = crds_by_name(snapshot)[item.ref.name]
    summary, those = "Migrate the stored objects first", _to_migrate(snapshot)
    if old.storage_version in dropped:
        those = [old.object]
        summary = (
            f"First apply a CRD that keeps {old.storage_version} but stores another "
            "version; then migrate"
        )
    fix = Fix.manual(summary, migration_command(snapshot, *those))
    says = f"would be rejected: it drops {some(dropped)}, which status.storedVersions still lists"
    return item.finding("manifest-drops-stored-version", "error", says, fix=fix)


@derived
def _to_migrate(snapshot: Snapshot) -> list[ObjectRef]:
    """The CRDs of one product usually drop a version together."""
    return [
        item.ref
        for item in incoming(snapshot)
        if (dropped := dropped_stored_versions(snapshot, item))
        if crds_by_name(snapshot)[item.ref.name].storage_version not in dropped
    ]


def _dead_webhook(snapshot: Snapshot, item: Incoming) -> Finding | None:
    verb: Verb = "UPDATE" if is_update(snapshot, item) else "CREATE"
    for hook in fail_closed_webhooks(snapshot, item.entry, verb) if item.entry else ():
        if fault := webhook_fault(snapshot, hook.webhook.client_config):
            says = f"would be refused by the webhook {hook.webhook.name}: {fault.problem}"
            return item.finding("manifest-dead-webhook", "error", says, blocked_by=(hook.blocker,))
    return None
