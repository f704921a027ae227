"""What `helm uninstall` or `kubectl delete` removes, as one installation."""

from dataclasses import replace

from kdoctor.facts.installations.helm import releases as helm
from kdoctor.facts.installations.installation import Installation
from kdoctor.facts.installations.lookup import Wanted
from kdoctor.model.preflight import Deleting
from kdoctor.model.queries import SWEEP
from kdoctor.model.refs import ObjectRef
from kdoctor.model.release import Release
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.resources.sweep import by_key, swept_types


def installation(snapshot: Snapshot, deleting: Deleting) -> Installation | None:
    """None if there is nothing to remove, or it may be unread."""
    if deleting.program == "helm":
        return _of_releases(snapshot, deleting)
    if not (objects := deleting.objects):
        return None
    refs = [ObjectRef(*key) for key in objects]
    removal = snapshot.options.command("kubectl", *deleting.words, "--ignore-not-found")
    return Installation(
        ref=ObjectRef("", "Manifests", None, "kubectl delete" if deleting.words else "-"),
        title=some(refs, 2),
        noun="installation",  # so that the numbered steps spare what holds data
        objects=frozenset(objects),
        orphans=deleting.orphans,
        removal=removal if deleting.words else "",
        to_keep="leave it out of what you delete",
    )


def releases_of(snapshot: Snapshot, deleting: Deleting) -> list[Release]:
    wanted = (Wanted("helm", each, snapshot.options.change.home) for each in deleting.releases)
    return list(filter(None, (helm.find(snapshot, each) for each in wanted)))


def absent(snapshot: Snapshot, deleting: Deleting) -> list[ObjectRef]:
    """The objects that the command names, and that are known not to exist."""
    snapshot.need(SWEEP)
    refs = [ObjectRef(*key) for key in deleting.objects if key not in by_key(snapshot)]
    return [each for each in refs if snapshot.discovery.of(each) in swept_types(snapshot)]


def _of_releases(snapshot: Snapshot, deleting: Deleting) -> Installation | None:
    """Helm does not wait for one before it removes the next, so several go as one."""
    releases = releases_of(snapshot, deleting)
    if not releases:
        return None
    parts = [helm.installation(snapshot, each, not deleting.no_hooks) for each in releases]
    comebacks = (
        f"the {deployer.usual.title} {deployer.kind} {deployer.name} will install {each} again"
        for each in releases
        if (deployer := helm.deployer_of(snapshot, each))
    )
    return replace(
        parts[0],
        title=parts[0].title if len(parts) == 1 else f"the Helm releases {some(releases)}",
        objects=frozenset().union(*(each.objects for each in parts)),
        kept=frozenset().union(*(each.kept for each in parts)),
        records=frozenset().union(*(each.records for each in parts)),
        hooks=frozenset().union(*(each.hooks for each in parts)),
        delete_hooks=tuple(hook for each in parts for hook in each.delete_hooks),
        orphans=deleting.orphans,
        removal=helm.helm_command(snapshot, releases[0], *deleting.words),
        caveats=(*comebacks, *(line for each in parts for line in each.caveats)),
    )
