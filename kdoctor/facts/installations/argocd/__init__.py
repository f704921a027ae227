"""All that kdoctor believes about Argo CD."""

from kdoctor.facts.installations.argocd.application import Application
from kdoctor.facts.installations.argocd.health import REPORTERS
from kdoctor.facts.installations.argocd.sync import APPLIER
from kdoctor.facts.installations.argocd.tracking import DOMAIN
from kdoctor.facts.installations.interface import GitOpsTool

TOOL = GitOpsTool(APPLIER, (Application,), DOMAIN, writer_prefixes=("argocd",), reporters=REPORTERS)
