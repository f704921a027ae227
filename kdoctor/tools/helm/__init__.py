"""What `helm install`, `helm upgrade` and `helm uninstall` would do."""

import os
import re
from collections.abc import Sequence

from kdoctor.model.errors import KdoctorError
from kdoctor.tools.command_lines import CommandLine, read_command_line
from kdoctor.tools.helm.deploying import Deployment
from kdoctor.tools.helm.flags import GRAMMAR, access_of
from kdoctor.tools.helm.program import find_helm
from kdoctor.tools.helm.uninstalling import removal
from kdoctor.tools.proposal import Proposal, Setting

__all__ = ["access_of", "propose", "read"]


def read(words: Sequence[str]) -> CommandLine:
    return read_command_line(GRAMMAR, words)


def propose(line: CommandLine, setting: Setting) -> Proposal:
    driver = os.environ.get("HELM_DRIVER", "")
    if not re.fullmatch("|secrets?|configmaps?", driver):
        raise KdoctorError("kdoctor reads releases from Secrets and ConfigMaps; check HELM_DRIVER.")
    if setting.access.cluster or setting.access.user:  # Helm would go to the context's own
        raise KdoctorError("Helm has no --cluster or --user. Give it a --kube-context instead.")
    if setting.cluster:
        setting.cluster()  # a bad login is reported in the usual words
    helm = find_helm(line, setting)
    if line.subcommand == "uninstall":
        return Proposal(removal(helm, line, setting.namespace))
    return Deployment(helm, line, setting).proposal()
