"""`kdoctor preflight`."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from msgspec import structs
from typer import Argument, Exit, Option

from kdoctor.cli.change import Rehearse, Rendered, rendered_manifests, target_minor
from kdoctor.cli.flags import (
    ConfigFile,
    Exclude,
    duration,
    require_namespace_name,
)
from kdoctor.cli.groups import Connection, Gating, Scope, source_of
from kdoctor.cli.help import GroupedHelp
from kdoctor.cli.reports import Reporting
from kdoctor.cli.terminal import progress, tell
from kdoctor.commands import check
from kdoctor.engine.concealing import without_values
from kdoctor.engine.registry import load_registry
from kdoctor.files.chart_hooks import with_hook_crds
from kdoctor.kube.source import LiveCluster
from kdoctor.model.errors import KdoctorError
from kdoctor.model.options import Change
from kdoctor.model.preflight import Access
from kdoctor.model.report import Report
from kdoctor.model.shell import Flags
from kdoctor.tools.proposal import Proposal


class Command(GroupedHelp):
    """Whatever follows a program's name is the program's, but `gitops` is kdoctor's own word."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.allow_interspersed_args = False
        given, _, _ = self.make_parser(ctx).parse_args(list(args))
        words = list(given.get("words") or ())
        if words[:1] == ["gitops"]:
            ctx.allow_interspersed_args = True
            own = args[: -len(words)]
            args = [*(own[:-1] if own[-1:] == ["--"] else own), *words]  # as the Action passes it
        return super().parse_args(ctx, args)


def preflight(
    reporting: Reporting,
    connection: Connection,
    gating: Gating,
    words: Annotated[
        list[str] | None, Argument(metavar="helm|kubectl|gitops ...", hidden=True)
    ] = None,
    namespace: Annotated[
        str | None,
        Option(
            "--namespace", "-n", metavar="NAME", help="The namespace, if the command names none."
        ),
    ] = None,
    offline: Annotated[bool, Option("--offline", help="Use no cluster and no kubeconfig.")] = False,
    target_version: Annotated[
        str | None,
        Option(
            metavar="VERSION",
            help="Also judge the change for this Kubernetes version, such as 1.35.",
        ),
    ] = None,
    base: Annotated[
        str | None,
        Option(metavar="REF", help="For gitops: judge only the changes since this commit."),
    ] = None,
    rehearse: Rehearse = False,
    rendered: Rendered = None,
    render_timeout: Annotated[
        str,
        Option(
            metavar="DURATION",
            help="Limit for each run of Helm, kubectl, Kustomize or Git; 0 for none. Default: 2m.",
            show_default=False,
        ),
    ] = "2m",
    exclude: Exclude = None,
    config_file: ConfigFile = None,
) -> None:
    """Say what a helm or kubectl command would break. The command is never run.

    Put it before helm install, upgrade or uninstall, or kubectl apply, delete or drain.
    kdoctor's own flags come first. `gitops [PATH]` judges a Flux or Argo CD repository.

    \b
    Examples:
      kdoctor preflight helm upgrade --install keda kedacore/keda -n keda
      kdoctor preflight -o github kubectl apply -k overlays/prod
      kdoctor preflight gitops --base origin/main
    """
    from kdoctor.commands.preflight import propose, read_command  # here, to keep the start quick

    is_gitops = (words or [])[:1] == ["gitops"]
    line, own = (None, Access()) if is_gitops else read_command(words or ())
    path = _checkout((words or [])[1:] if is_gitops else [], base)
    if base is not None and not is_gitops:
        raise KdoctorError("--base can be used only with `gitops`.")
    if is_gitops and (namespace or rendered):
        raise KdoctorError(f"{'--rendered' if rendered else '-n'} cannot be used with `gitops`.")
    access = _together(own, connection, namespace)
    require_namespace_name(access.namespace or None)
    about_manifests = {
        "--offline": offline,
        "--target-version": target_version,
        "--rehearse": rehearse,
        "--rendered": rendered,
    }
    flag = next(filter(about_manifests.get, about_manifests), "")
    if flag and line and line.subcommand in ("uninstall", "delete", "drain"):
        raise KdoctorError(f"{flag} cannot be used with `{line.program} {line.subcommand}`.")
    registry, scope = load_registry(), Scope(exclude=exclude, config_file=config_file)
    connection = connection.with_access(access)
    options = gating.added_to(scope.options(registry, connection))
    gate = gating.gate(scope.config)
    minor, seconds = target_minor(target_version), duration("--render-timeout", render_timeout)
    with_uid = bool(gating.baseline) or reporting.with_uid
    live = None if offline else connection.open(with_uid=with_uid, access=access)
    options = structs.replace(options, flags=(*options.flags, *_other_target(access, live)))
    source, limit = source_of(live, rehearse), seconds.total_seconds() or None

    def judge(proposal: Proposal) -> Report:
        more = with_hook_crds(rendered_manifests(rendered))
        manifests = (*proposal.change.manifests, *more)
        change = structs.replace(
            proposal.change, manifests=manifests, rehearse=rehearse, target_minor=minor
        )
        # A check that the configuration skips for `check` must not turn this into an empty pass.
        names = [n for n, c in registry.checks.items() if c.implied_by and c.implied_by(change, ())]
        skip = tuple(each for each in options.skip if each not in names)
        asked = structs.replace(options, change=change, skip=skip)
        run = partial(check.check, source, asked, check.Job(registry, names, {}, gate, 0), tell)
        return without_values(run, proposal.values, asked)

    if line:
        home = access.namespace or (live.client.login.namespace if live else "default")
        cluster = partial(live.open, options) if live else None
        report = judge(
            propose(line, access, home, cluster=cluster, target_minor=minor, seconds=limit)
        )
    else:
        from kdoctor.commands import gitops  # here, to keep the start quick

        for_target = structs.replace(options, change=Change(target_minor=minor))
        with gitops.surveyed(path, base, live, for_target, limit, progress) as surveys:
            server = live.client.login.server if live else ""
            report = gitops.report_on(surveys, server, bool(minor), judge)
    reporting.print(report, gate)
    raise Exit(gate.exit_code(report))


def _checkout(paths: list[str], base: str | None) -> Path:
    if base == "":
        raise KdoctorError("--base needs a branch or a commit, such as origin/main.")
    if len(paths) > 1:
        raise KdoctorError("`gitops` takes one path, that of the checkout.")
    return Path(*paths)


def _together(own: Access, connection: Connection, namespace: str | None) -> Access:
    """If the two disagreed, kdoctor would judge something else than what is about to be run."""
    ours = {
        "kubeconfig": ("--kubeconfig", str(connection.kubeconfig or "")),
        "context": ("--context", connection.context),
        "server": ("--server", connection.server),
        "cluster": ("--cluster", connection.cluster),
        "user": ("--user", connection.user),
        "namespace": ("--namespace", namespace),
        "as_user": ("--as", connection.as_user),
        "as_groups": ("--as-group", tuple(connection.as_group or ())),
    }
    for field, (flag, value) in ours.items():
        theirs = getattr(own, field)
        if field == "kubeconfig" and value and theirs:
            value, theirs = os.path.realpath(str(value)), os.path.realpath(theirs)
        if value and theirs and value != theirs:
            raise KdoctorError(
                f"kdoctor's {flag} differs from the command's own, or from its HELM_ variable. "
                "Give it to the command only."
            )
    return structs.replace(own, **{field: value for field, (_, value) in ours.items() if value})


def _other_target(access: Access, live: LiveCluster | None) -> Flags:
    """A suggested command must not go to the context's cluster, if this one does not."""
    return (("--server", live.client.login.server),) if live and access.server else ()
