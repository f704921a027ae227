"""What `kubectl apply`, `kubectl delete` and `kubectl drain` would do."""

from collections.abc import Sequence
from dataclasses import replace

from kdoctor.model.options import Change
from kdoctor.model.preflight import CommandRefusal, Preflight
from kdoctor.model.redaction import redact
from kdoctor.model.refs import ObjectRef
from kdoctor.tools.command_lines import CommandLine, read_command_line
from kdoctor.tools.kubectl.applying import application
from kdoctor.tools.kubectl.deleting import deletion
from kdoctor.tools.kubectl.draining import drain
from kdoctor.tools.kubectl.flags import GRAMMAR, access_of
from kdoctor.tools.kubectl.kuberc import with_defaults
from kdoctor.tools.kustomize import NotRendered
from kdoctor.tools.proposal import Proposal, Setting
from kdoctor.tools.running import Program

__all__ = ["access_of", "propose", "read"]


def read(words: Sequence[str]) -> CommandLine:
    return with_defaults(read_command_line(GRAMMAR, words))


def propose(line: CommandLine, setting: Setting) -> Proposal:
    if line.subcommand == "drain":
        return Proposal(drain(line))
    # A kuberc could add flags to the subcommands that kdoctor starts.
    found = Program.find("kubectl", line.typed, setting.seconds)
    kubectl = replace(found, environment={"KUBERC": "off"})
    try:
        change = (application if line.subcommand == "apply" else deletion)(line, kubectl, setting)
    except NotRendered as error:
        folder = redact(line.value("--kustomize"))
        refusal = CommandRefusal(
            object=ObjectRef("", "Manifests", None, folder),
            message=f"kubectl would fail to render the kustomization {folder}.",
            quote=error.says,
            cure="Correct the kustomization",
        )
        change = Change(offline=setting.cluster is None, preflight=Preflight(refusals=(refusal,)))
    return Proposal(change)
