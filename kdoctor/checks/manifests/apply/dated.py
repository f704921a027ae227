"""Manifests that still work but are written the old way."""

from collections.abc import Iterator

from kdoctor.checks.manifests.crds.crd_schemas import schemaless_versions
from kdoctor.checks.manifests.input.incoming import incoming
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.resources.webhooks import WEBHOOK_CONFIGURATIONS, WebhookConfiguration

CODES = {
    "manifest-crd-without-schema": Code(
        "A version of the CRD describes no fields, so nothing is validated and `kubectl explain` "
        "is empty.",
        "Add an OpenAPI schema.",
    ),
    "manifest-old-admission-review": Code(
        "The webhook's admissionReviewVersions lack v1. The server still speaks v1beta1.",
        "Make the webhook understand v1, and list it.",
    ),
}


def run(snapshot: Snapshot) -> Iterator[Finding]:
    for item in incoming(snapshot):
        if versions := schemaless_versions(item):
            says = f"has no schema for {some(versions)}, so `kubectl explain` is empty"
            yield item.finding("manifest-crd-without-schema", "info", says)
        if item.ref.kind not in WEBHOOK_CONFIGURATIONS:
            continue
        configuration = item.manifest.shaped(WebhookConfiguration)
        for webhook in configuration.webhooks if configuration else ():
            if "v1" not in webhook.admission_review_versions:
                says = f"has the webhook {webhook.name}, whose admissionReviewVersions lack v1"
                part = f"review:{webhook.name}"
                yield item.finding("manifest-old-admission-review", "info", says, part=part)
