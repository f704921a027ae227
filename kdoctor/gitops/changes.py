"""Turns the differences into a change that the checks can judge, and says what they cannot."""

from collections.abc import Sequence

from msgspec import structs

from kdoctor.files.chart_hooks import with_hook_crds
from kdoctor.gitops import fields
from kdoctor.gitops.comparison import Difference, depends_on
from kdoctor.gitops.errors import Broken
from kdoctor.gitops.fields import APPLICATION_SET, DEPLOYERS, merged, type_of, written
from kdoctor.gitops.flux.substitution import STAND_IN
from kdoctor.gitops.removals import as_pruning
from kdoctor.gitops.survey import Survey
from kdoctor.model.findings import Unread, Untested
from kdoctor.model.grouping import reach
from kdoctor.model.manifest import Manifest
from kdoctor.model.options import Change
from kdoctor.model.preflight import Deployment, Preflight, Refusal
from kdoctor.model.words import some

UNRENDERED = "unrendered"
_ELSEWHERE = "it deploys to another cluster. Judge it with --offline"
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
        if fault := _fault(survey, each, server):
            message = f"{tool} cannot deploy the {each.ref}: {fault}."
            refusals.append(Refusal(object=each.ref, message=message, cure="Correct the change"))
            continue
        if why := _why_not_judged(each, server):
            gaps.append(Unread(name, UNRENDERED, why))
            continue
        gaps += (Untested(None, UNRENDERED, what) for what in each.after.untested)
        definition = merged(each.definition.body, {"metadata": {"namespace": each.ref.namespace}})
        old = each.before.manifests if each.before else None
        if not each.new:  # with a cluster, the checks follow the deletion of its object
            if server or not (pruning := as_pruning(definition, old or ())):
                continue
            definition, old = pruning
        own = Manifest(definition, each.definition.location)
        unset = tuple(e for e in each.after.unset if not (each.before and e in each.before.unset))
        maker = written(each.maker) if each.maker else None
        deployments[name] = Deployment(own, maker, not each.new, unset)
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
        followed=frozenset(f"{group}/{kind}" for group, kind in followed) | {f"{fields.SOURCES}/*"},
        preflight=Preflight(refusals=tuple(refusals), gaps=tuple(dict.fromkeys(gaps))),
    )


def _of(name: str, manifests: Sequence[Manifest], action: str = "upgrade") -> tuple[Manifest, ...]:
    return with_hook_crds([structs.replace(each, deployer=name) for each in manifests], action)


def _fault(survey: Survey, each: Difference, server: str) -> str:
    """Why its controller would fail."""
    error = each.after.error
    # What works in the cluster, and fails here before the change too, lacks something here.
    is_as_before = each.before and str(each.before.error) == str(error)
    is_elsewhere = server and each.destination not in ("", server.removesuffix(":443"))
    if isinstance(error, Broken) and not (is_as_before or is_elsewhere):
        return str(error)
    waits_for = depends_on(survey, each.ref)
    if each.ref in reach(waits_for, lambda ref: depends_on(survey, ref)):
        return f"its dependsOn leads back to itself, by way of {some(waits_for)}"
    return ""


def _why_not_judged(each: Difference, server: str) -> str:
    if server and each.new and each.destination not in ("", server.removesuffix(":443")):
        return _ELSEWHERE
    if each.after.error:
        return str(each.after.error)
    if server:
        return _NAMES_UNKNOWN if any(STAND_IN in str(key) for key in each.objects) else ""
    if each.before and each.before.error:
        return f"what it deployed at the base is not known, since {each.before.error}"
    return ""
