"""The CA certificates by which the API server trusts webhooks and aggregated APIs."""

import base64
import re
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from typing import NamedTuple

from kdoctor.facts.admission.matching import admission_webhooks
from kdoctor.facts.installations import field_managers
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.grouping import grouped
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import KubeObject, Metadata
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import show_duration, some
from kdoctor.resources.apiservices import API_SERVICES
from kdoctor.resources.crds import CRDS
from kdoctor.resources.services import ClientConfig

CODES = {
    "ca-expiring": Code(
        "The last certificate in the caBundle of a webhook or an APIService expires within 14 "
        "days. If a controller rotates it, it is reported only in the last tenth of its life, and "
        "at most 6 days ahead.",
        "Issue a new CA and a new certificate for the backend, and add that CA to the caBundle.",
    )
}
_NOTICE = timedelta(days=14)
# Controllers renew late, some only a week before the end.
_NOTICE_IF_ROTATED = timedelta(days=6)
_SETUP = timedelta(hours=1)
_INJECTS = re.compile(r"inject-?ca|ca-?inject")
_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----([^-]+)-----END")
# A sequence of two times, in DER. `ssl` gives the dates only of certificates marked as authorities.
_VALIDITY = re.compile(rb"\x30[\x1e\x20\x22]" + rb"(?:\x17\x0d|\x18\x0f)(\d{12}|\d{14})Z" * 2)


class ApiServiceTrust(KubeObject, frozen=True):
    stored_as = "ApiServiceTrust"
    spec: ClientConfig = ClientConfig()


_OF_API_SERVICES = Objects(
    API_SERVICES.resource, ApiServiceTrust, optional="when the CAs of APIServices expire"
)


class _Trust(NamedTuple):
    object: ObjectRef
    metadata: Metadata
    bundle: str
    effect: str
    webhook: str = ""


class _Validity(NamedTuple):
    end: datetime
    start: datetime


def run(snapshot: Snapshot, broken: set[ObjectRef]) -> Iterator[Finding]:
    """`broken` have a finding that says more."""
    if snapshot.options.inquiry.subject:
        return
    for alike in grouped(_trusts(snapshot), lambda each: (each.object, each.bundle)).values():
        first = alike[0]
        last = max(_validities(first.bundle), default=None)
        is_due = last and last.end - snapshot.now < _notice(first.metadata, last)
        if last and is_due and first.object not in broken:
            yield _finding(snapshot, alike, last)


def _trusts(snapshot: Snapshot) -> Iterator[_Trust]:
    for hook in admission_webhooks(snapshot):
        it = hook.webhook
        bundle = it.client_config.ca_bundle
        yield _Trust(hook.configuration, hook.metadata, bundle, it.if_dead, it.name)
    for crd in snapshot.objects(CRDS):
        if crd.converts_by_webhook:
            bundle = crd.spec.conversion.webhook.client_config.ca_bundle
            yield _Trust(crd.object, crd.metadata, bundle, "its objects cannot be converted")
    for api in snapshot.objects(_OF_API_SERVICES):
        if api.spec.service:
            ref = api.ref("apiregistration.k8s.io", "APIService")
            yield _Trust(ref, api.metadata, api.spec.ca_bundle, "no namespace can be deleted")


@lru_cache
def _validities(bundle: str) -> list[_Validity]:
    try:
        certificates = map(base64.b64decode, _PEM.findall(base64.b64decode(bundle)))
        found = filter(None, map(_VALIDITY.search, certificates))
        return [_Validity(_time(each[2].decode()), _time(each[1].decode())) for each in found]
    except ValueError:  # a bundle that cannot be used has a finding of its own
        return []


def _time(digits: str) -> datetime:
    century = "" if len(digits) == 14 else "20" if digits < "50" else "19"
    return datetime.strptime(century + digits, "%Y%m%d%H%M%S").replace(tzinfo=timezone.utc)


def _notice(meta: Metadata, validity: _Validity) -> timedelta:
    # Whoever has replaced a short-lived one before will do so again, be it with kubectl.
    is_renewed = meta.creation_timestamp and validity.start > meta.creation_timestamp + _SETUP
    is_routine = is_renewed and validity.end - validity.start <= 2 * _NOTICE
    if (
        is_routine
        or _rotators(meta)
        or any(map(_INJECTS.search, (*meta.annotations, *meta.labels)))
    ):
        return min(_NOTICE_IF_ROTATED, (validity.end - validity.start) / 10)
    return _NOTICE


def _rotators(meta: Metadata) -> list[str]:
    """The controllers that write the object, and so probably its caBundle."""
    managers = dict.fromkeys(each.manager for each in meta.managed_fields if not each.subresource)
    others = (each for each in managers if each not in field_managers.CONTROL_PLANE)
    return [each for each in others if not field_managers.is_client(each)]


def _finding(snapshot: Snapshot, alike: list[_Trust], validity: _Validity) -> Finding:
    first, left = alike[0], validity.end - snapshot.now
    webhooks = [each.webhook for each in alike if each.webhook]
    # Rounded, since five days less a minute are not four.
    shown = left + timedelta(hours=1) if left > timedelta(days=2) else left
    when = f"expires in {show_duration(shown)}" if left > timedelta() else "has expired"
    evidence = [f"the last certificate in its caBundle ends on {validity.end:%F at %H:%M} UTC"]
    if webhooks:
        evidence.append(f"that bundle is used by the webhook {some(webhooks)}")
    if rotators := _rotators(first.metadata):
        evidence.append(f"{some(rotators)} writes to it, and has not renewed the certificate")
    look = snapshot.options.kubectl("get", first.object, "-o", "yaml")
    return Finding(
        code="ca-expiring",
        severity="warning",
        object=first.object,
        part=f"ca:{first.webhook}",
        message=f"The CA of {first.object} {when}; then {first.effect}.",
        brief=f"{first.object}: its CA {when}",
        evidence=tuple(evidence),
        details={"expires": f"{validity.end:%FT%TZ}", "webhooks": webhooks},
        fix=Fix.manual(CODES["ca-expiring"].cure.removesuffix("."), look),
    )
