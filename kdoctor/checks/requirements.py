"""CRDs and APIs that the user says must be there."""

from collections.abc import Iterator

from kdoctor.checks import apiservices, crds
from kdoctor.model.check import Check, Code
from kdoctor.model.errors import did_you_mean
from kdoctor.model.findings import Blocker, Finding, Fix
from kdoctor.model.refs import (
    BUILT_IN_GROUPS,
    ObjectRef,
    crd_ref,
    split_api_version,
    split_requirement,
)
from kdoctor.model.snapshot import Snapshot, all_of
from kdoctor.model.words import count, some
from kdoctor.resources.apiservices import API_SERVICES, failing_apis
from kdoctor.resources.crds import CRDS, Crd, crds_by_name

CODES = {
    "required-crd-missing": Code(
        "A CRD named by --require-crd does not exist. A controller that watches it crashes.",
        "Install the CRD before the controller.",
    ),
    "required-crd-terminating": Code(
        "A required CRD, or the CRD of a required API, is marked for deletion.",
        "Let the deletion finish, then install the CRD again.",
    ),
    "required-api-not-served": Code(
        "The server does not serve a required API version or kind, or its backend fails.",
        "Install or upgrade whatever provides it.",
    ),
}


def run(snapshot: Snapshot) -> list[Finding]:
    change = snapshot.options.change
    found = all_of(
        [_crd(snapshot, name) for name in change.require_crds]
        + [_api(snapshot, name) for name in change.require_apis]
    )
    # One terminating CRD can fail several requirements.
    return list({(each.object, each.part): each for each in found}.values())


def _crd(snapshot: Snapshot, name: str) -> Iterator[Finding]:
    crd = crds_by_name(snapshot).get(name)
    if crd is None:
        # Discovery, which anyone may read, is enough to show that it is missing.
        if snapshot.has(CRDS) or not snapshot.discovery.named(name):
            hint = did_you_mean(name, crds_by_name(snapshot))
            message = f"The required CRD {name} is missing{hint}."
            yield Finding(
                code="required-crd-missing", severity="error", object=crd_ref(name), message=message
            )
    elif crd.terminating:
        yield _terminating(crd)
    elif not (crd.established and crd.served_versions):
        yield _not_served(crd.object, name, "it is not established, or serves no version")


def _api(snapshot: Snapshot, requirement: str) -> Iterator[Finding]:
    snapshot.need(CRDS, API_SERVICES)
    api_version, kind = split_requirement(requirement)
    group, version = split_api_version(api_version)
    registration = ObjectRef("apiregistration.k8s.io", "APIService", None, f"{version}.{group}")
    own = [
        crd
        for crd in snapshot.objects(CRDS)
        if crd.spec.group == group and kind in (None, crd.spec.names.kind)
    ]
    serving = [crd for crd in own if version in crd.served_versions]
    if api_version in failing_apis(snapshot):
        yield _not_served(registration, requirement, "its backend fails")
    elif not snapshot.discovery.serves(api_version, kind):
        why = _what_there_is(snapshot, group, kind)
        yield _not_served(own[0].object if kind and own else registration, requirement, why)
    elif not serving and snapshot.has(CRDS) and _takes_a_crd(snapshot, api_version):
        yield _not_served(registration, requirement, "discovery shows it, but no CRD serves it")
    else:
        yield from (_terminating(crd) for crd in serving if crd.terminating)


def _takes_a_crd(snapshot: Snapshot, api_version: str) -> bool:
    """Whether it is known to be neither built in nor aggregated."""
    if split_api_version(api_version)[0] in BUILT_IN_GROUPS:
        return False
    registered = snapshot.objects(API_SERVICES)
    others = (each.api_version for each in registered if each.spec.service or each.is_built_in)
    return any(each.is_built_in for each in registered) and api_version not in others


def _what_there_is(snapshot: Snapshot, group: str, kind: str | None) -> str:
    types = [each for each in snapshot.discovery.resources if each.group == group]
    alike = (each for each in types if kind in (None, each.kind))
    if versions := dict.fromkeys(version for each in alike for version in each.versions):
        return f"the server has it only as {some(versions)}"
    return "the server does not know it" + did_you_mean(kind or "", (each.kind for each in types))


def _terminating(crd: Crd) -> Finding:
    return Finding(
        code="required-crd-terminating",
        severity="error",
        object=crd.object,
        message=f"The required {crd.object} is terminating, and will vanish with its last object.",
        blocked_by=(Blocker(crd.object, crds.TERMINATING),),
    )


def _not_served(ref: ObjectRef, requirement: str, why: str) -> Finding:
    causes = (apiservices.AVAILABILITY, crds.NAMES_CONFLICT, crds.NOT_ESTABLISHED)
    return Finding(
        code="required-api-not-served",
        severity="error",
        object=ref,
        part=requirement,
        message=f"The required {requirement} is not served: {why}.",
        blocked_by=tuple(Blocker(ref, part) for part in causes),
        fix=Fix.manual(f"Install or repair whatever provides {requirement}"),
    )


def examined(snapshot: Snapshot) -> str:
    required = len(snapshot.options.change.require_crds) + len(snapshot.options.change.require_apis)
    return count(required, "requirement") if required else ""


CHECK = Check(
    name="requirements",
    summary="CRDs and APIs named by --require-crd and --require-api that are missing, "
    "terminating or not served.",
    codes=CODES,
    run=run,
    instead_of_fix="Run `kdoctor check requirements` with --require-crd or --require-api.",
    upstream=(crds.CHECK.name, apiservices.CHECK.name),
    examined=examined,
    narrows_itself=True,
    implied_by=lambda change, _: change.has_requirements,
)
