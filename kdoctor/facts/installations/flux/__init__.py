"""All that kdoctor believes about Flux."""

from kdoctor.facts.installations.flux.health import REPORTERS
from kdoctor.facts.installations.flux.helm_release import HelmRelease
from kdoctor.facts.installations.flux.kustomization import APPLIER, DOMAIN, Kustomization
from kdoctor.facts.installations.interface import GitOpsTool

TOOL = GitOpsTool(APPLIER, (Kustomization, HelmRelease), DOMAIN, reporters=REPORTERS)
