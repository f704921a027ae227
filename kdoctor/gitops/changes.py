"""Turns the differences into a change that the checks can judge, and says what they cannot."""

from collections.abc import Sequence

from msgspec import structs

from kdoctor.files.chart_hooks import with_hook_crds
from kdoctor.gitops.comparison import Difference, depends_on
from kdoctor.gitops.errors import Broken
from kdoctor.gitops.flux.order import applied_earlier
from kdoctor.gitops.flux.substitution import STAND_IN
from kdoctor.gitops.kinds import APPLICATION_SET, DEPLOYERS, SOURCES, type_of, written
from kdoctor.gitops.recipes import Rendering
from kdoctor.gitops.removals import as_pruning
from kdoctor.gitops.survey import Survey
from kdoctor.model.chart import Chart
from kdoctor.model.findings import Unread, Untested
from kdoctor.model.grouping import reach
from kdoctor.model.json_fields import items, merged, text
from kdoctor.model.manifest import Manifest
from kdoctor.model.options import Change
from kdoctor.model.preflight import CommandRefusal, Deployment, Preflight
from kdoctor.model.refs import ObjectRef
from kdoctor.model.words import some

_ELSEWHERE = "it deploys to another cluster. Judge it with --offline"
_DEPENDS_ON = "Correct the dependsOn"
_NAMES_UNKNOWN = "the name of one of its objects holds a variable whose value cannot be read"


def change_of(survey: Survey, differences: list[Difference], server: str) -> Change:
    """`server` is empty if there is no cluster."""
    refusals, gaps, deployments = [], list[Unread | Untested](), {}
    manifests, replaced = list[Manifest](), {}
    for each in differences:
        name, tool = written(each.ref), "Flux" if "flux" in each.ref.group else "Argo CD"
        if type_of(each.ref) == APPLICATION_SET and not each.after.error:
            continue  # its Applications are installations of their own
        if type_of(each.ref) == APPLICATION_SET and server and not (survey.old and each.new):
            continue  # the checks compare it with the live one, and follow its removal
        if stall := _stall(survey, each):
            refusals.append(CommandRefusal(object=each.ref, message=stall, cure=_DEPENDS_ON))
        if _is_broken(survey, each, server):
            message = f"{tool} cannot deploy the {each.ref}: {each.after.error}."
            refusals.append(CommandRefusal(object=each.ref, message=message))
            continue
        if why := _why_not_judged(each, server):
            gaps.append(Unread(name, "unrendered", why))
            continue
        gaps += _changed_ciphertexts(survey, each)
        gaps += (Untested(None, "unrendered", what) for what in each.after.untested)
        definition = merged(each.definition.body, {"metadata": {"namespace": each.ref.namespace}})
        old = each.before.manifests if each.before else None
        if not each.new:  # with a cluster, the checks follow the deletion of its object
            if server or not (pruning := as_pruning(definition, old or ())):
                continue
            definition, old = pruning
        own = Manifest(definition, each.definition.location)
        unset = tuple(e for e in each.after.unset if not (each.before and e in each.before.unset))
        maker = written(each.maker) if each.maker else None
        follows = tuple(map(written, applied_earlier(survey, each)))
        deployments[name] = Deployment(own, maker, not each.new, unset, _charts(each), follows)
        manifests += _of(name, each.after.manifests, "upgrade" if each.old else "install")
        if old is not None:
            replaced[name] = _of(name, old)
    followed = DEPLOYERS if survey.old or not server else DEPLOYERS[:-1]
    return Change(
        files=(str(survey.shop.checkout.folder),),
        manifests=tuple(manifests),
        replaced=replaced if not server else {},
        offline=not server,
        deployments=deployments,
        followed=frozenset(f"{group}/{kind}" for group, kind in followed) | {f"{SOURCES}/*"},
        preflight=Preflight(refusals=tuple(refusals), gaps=tuple(dict.fromkeys(gaps))),
    )


def _changed_ciphertexts(survey: Survey, each: Difference) -> list[Unread]:
    encrypted = (key for key, manifest in each.objects.items() if "sops" in manifest.body)
    changed = [ObjectRef(*key) for key in encrypted if each.is_changed(key)]
    if not (survey.old and changed):
        return []
    why = f"it changes what is encrypted with SOPS: {some(changed)}"
    return [Unread(written(each.ref), "unrendered", why)]


def _of(name: str, manifests: Sequence[Manifest], action: str = "upgrade") -> tuple[Manifest, ...]:
    return with_hook_crds([structs.replace(each, deployer=name) for each in manifests], action)


def _charts(each: Difference) -> tuple[Chart, ...]:
    before = each.before or Rendering()
    known = before.value_keys.difference(*(chart.unknown_keys for chart in before.charts))
    return tuple(
        structs.replace(e, unknown_keys={k: v for k, v in e.unknown_keys.items() if k in known})
        for e in each.after.charts
    )


def _is_broken(survey: Survey, each: Difference, server: str) -> bool:
    """Whether it is certain that its controller would fail."""
    # What works in the cluster, and fails here before the change too, lacks something here.
    is_as_before = each.before and str(each.before.error) == str(each.after.error)
    owners = items(each.definition.body, "metadata.ownerReferences")
    sets = (ObjectRef(*APPLICATION_SET, each.ref.namespace, text(e, "name")) for e in owners)
    may_go = any(ref in survey.new.recipes and survey.is_touched(ref) for ref in sets)
    is_in_doubt = is_as_before or may_go or _is_elsewhere(each, server)
    return isinstance(each.after.error, Broken) and not is_in_doubt


def _is_elsewhere(each: Difference, server: str) -> bool:
    return bool(server and each.new) and each.destination not in ("", server.removesuffix(":443"))


def _stall(survey: Survey, each: Difference) -> str:
    """What Flux would wait for without end."""
    known, cluster = survey.new.recipes, survey.new.catalog.cluster
    if not each.new:
        waiting = [ref for ref in known if each.ref in depends_on(survey, ref)]
        stops = f"The change removes the {each.ref}, so Flux stops deploying what depends on it"
        return f"{stops}: {some(waiting)}." if waiting and _is_pruned(survey, each) else ""
    waits_for, never = depends_on(survey, each.ref), f"Flux would never deploy the {each.ref}"
    if each.ref in reach(waits_for, lambda ref: depends_on(survey, ref)):
        return f"{never}: its dependsOn leads back to itself, by way of {some(waits_for)}."
    if cluster and (
        missing := [e for e in waits_for if e not in known and e not in cluster.deployers]
    ):
        return f"{never}: it depends on {some(missing)}, which does not exist."
    return ""


def _is_pruned(survey: Survey, each: Difference) -> bool:
    maker = survey.new.recipes.get(each.maker) if each.maker else None
    return not maker or maker.spec.get("prune") is not False


def _why_not_judged(each: Difference, server: str) -> str:
    if _is_elsewhere(each, server):
        return _ELSEWHERE
    if each.after.error:
        return str(each.after.error)
    if server:
        return _NAMES_UNKNOWN if any(STAND_IN in str(key) for key in each.objects) else ""
    if each.before and each.before.error:
        return f"what it deployed at the base is not known, since {each.before.error}"
    return ""
