"""What `helm install`, `helm upgrade` and `helm uninstall` would do."""

import os
import re
from collections.abc import Sequence

from kdoctor.model.errors import KdoctorError
from kdoctor.model.options import Change
from kdoctor.model.preflight import Deleting, Preflight
from kdoctor.tools.command_lines import CommandLine, read_command_line
from kdoctor.tools.helm.deploying import RELEASE_NAME, deployment
from kdoctor.tools.helm.flags import GRAMMAR, access_of
from kdoctor.tools.helm.program import find_helm
from kdoctor.tools.proposal import Proposal, Setting

__all__ = ["access_of", "propose", "read"]


def read(words: Sequence[str]) -> CommandLine:
    return read_command_line(GRAMMAR, words)


def propose(line: CommandLine, setting: Setting) -> Proposal:
    driver = os.environ.get("HELM_DRIVER", "")
    if not re.fullmatch("|secrets?|configmaps?", driver):
        raise KdoctorError("kdoctor reads releases from Secrets and ConfigMaps; check HELM_DRIVER.")
    if setting.cluster:
        setting.cluster()  # a bad login is reported in the usual words
    helm = find_helm(line, setting)
    if line.subcommand != "uninstall":
        return deployment(helm, line, setting)
    if not (line.arguments and all(map(RELEASE_NAME.fullmatch, line.arguments))):
        raise KdoctorError("`helm uninstall` needs the names of releases.")
    orphans = line.value("--cascade") == "orphan"  # Helm takes any unknown word for background
    kept = filter(line.is_on, ("--keep-history", "--no-hooks", "--ignore-not-found"))
    deleting = Deleting(
        program="helm",
        words=("uninstall", *line.arguments, *kept, *line.repeated("--cascade")),
        releases=tuple(dict.fromkeys(line.arguments)),
        must_exist=not line.is_on("--ignore-not-found"),
        orphans=orphans,
        no_hooks=line.is_on("--no-hooks"),
    )
    preflight = Preflight(deleting=deleting)
    return Proposal(Change(home=setting.namespace, uninstall="helm", preflight=preflight))
