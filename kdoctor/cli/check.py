"""`kdoctor check`."""

import dataclasses
import shlex
import time
from collections.abc import Callable
from enum import Enum
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace
from typer import Exit, Option

from kdoctor.cli import flags
from kdoctor.cli.output import emit
from kdoctor.cli.settings import Connection, Scope, duration, listed
from kdoctor.cli.terminal import tell, write
from kdoctor.engine.examination import examine
from kdoctor.engine.registry import load_registry
from kdoctor.engine.reporting import report_on
from kdoctor.engine.subjects import require_namespace
from kdoctor.files.config import read_config
from kdoctor.files.manifests import ManifestInput, read_manifests
from kdoctor.files.snapshot_file import SavedCluster
from kdoctor.model.errors import KdoctorError, UnreachableError
from kdoctor.model.findings import Unread
from kdoctor.model.manifest import Unrendered
from kdoctor.model.options import Options
from kdoctor.model.refs import minor_of, split_requirement
from kdoctor.model.report import CLEAN, Gate, Report
from kdoctor.render.document import as_json, document
from kdoctor.render.junit import as_junit
from kdoctor.render.markdown import as_markdown
from kdoctor.render.sarif import sarif_log
from kdoctor.render.text import report_lines, verdict

_PAUSE_SECONDS = 2.0


class Format(str, Enum):
    text = "text"
    json = "json"
    yaml = "yaml"
    junit = "junit"
    sarif = "sarif"
    markdown = "markdown"


class FailOn(str, Enum):
    error = "error"
    warning = "warning"
    never = "never"


def check(
    checks: flags.Checks = None,
    namespace: flags.Namespace = None,
    output: Annotated[Format, Option("--output", "-o", help="Format of the report.")] = Format.text,
    files: Annotated[
        list[str] | None,
        Option(
            "--filename",
            "-f",
            metavar="FILE|DIR|-",
            help="Manifests about to be applied; -n then says where to. Repeatable.",
        ),
    ] = None,
    target_version: Annotated[
        str | None, Option(metavar="1.35", help="The Kubernetes version that you will upgrade to.")
    ] = None,
    uninstall: Annotated[
        str | None, Option(metavar="RELEASE", help="A Helm release about to be uninstalled.")
    ] = None,
    require_crd: Annotated[
        list[str] | None, Option(metavar="NAME", help="A CRD that must be in service. Repeatable.")
    ] = None,
    require_api: Annotated[
        list[str] | None,
        Option(metavar="GROUP/VERSION[/KIND]", help="An API that must be served. Repeatable."),
    ] = None,
    fail_on: Annotated[
        FailOn | None, Option(help="Least severity that exits 1. Default: error.")
    ] = None,
    allow_incomplete: Annotated[
        bool, Option("--allow-incomplete", help="Exit 0, not 3, if something cannot be read.")
    ] = False,
    wait: Annotated[
        str,
        Option(metavar="DURATION", help="Repeat until clean, for this long.", show_default=False),
    ] = "0",
    snapshot: Annotated[
        Path | None, Option(metavar="FILE", help="Check a snapshot instead of a cluster.")
    ] = None,
    stuck_after: flags.StuckAfter = None,
    skip: flags.Skip = None,
    exclude: flags.Exclude = None,
    config_file: flags.ConfigFile = None,
    kubeconfig: flags.Kubeconfig = None,
    context: flags.Context = None,
    as_user: flags.AsUser = None,
    as_groups: flags.AsGroups = None,
    request_timeout: flags.RequestTimeout = flags.DEFAULT_TIMEOUT,
) -> None:
    """Report what is broken, root causes first. Changes nothing."""
    registry, config = load_registry(), read_config(config_file)
    connection = Connection(kubeconfig, context, as_user, as_groups, request_timeout)
    implied = {
        "manifests": files and not (target_version and "upgrade" in listed(checks)),
        "upgrade": target_version,
        "uninstall": uninstall,
        "requirements": require_crd or require_api,
    }
    names = listed(checks)
    # A flag that no named check would look at must not pass in silence.
    names = names and listed(
        names, (name for name, flag in implied.items() if flag and name not in listed(skip))
    )
    options = Scope(names, namespace, stuck_after, skip, exclude, config_file).options(
        registry, config, connection
    )
    required = replace(
        options.change,
        require_crds=listed(options.change.require_crds, require_crd),
        require_apis=listed(options.change.require_apis, require_api),
    )
    given = read_manifests(files) if files else None
    options = _with_intentions(replace(options, change=required), given, target_version, uninstall)
    gate = Gate(fail_on.value if fail_on else config.fail_on or "error", allow_incomplete)
    patience = duration("--wait", wait).total_seconds()
    if snapshot and patience:
        raise KdoctorError("--wait has no use with --snapshot, which never changes.")
    source = SavedCluster(snapshot) if snapshot else connection.open()

    def look() -> Report:
        exam = examine(source, source.open(options), registry, names)
        if not patience:  # else its going may be just what is awaited
            require_namespace(exam)
        report = report_on(exam, exam.own(names))
        return _with_unrendered(report, given.unrendered if given else [], options)

    report = _until_clean(look, gate, patience)
    _print(report, output, gate)
    raise Exit(gate.exit_code(report))


def _with_intentions(
    options: Options, given: ManifestInput | None, target_version: str | None, uninstall: str | None
) -> Options:
    """Add what is about to happen. `-n` then says where, and no longer narrows."""
    for requirement in options.change.require_apis:
        split_requirement(requirement)
    if not given and target_version is None and uninstall is None:
        return options
    target = None if target_version is None else minor_of(target_version)
    if target_version is not None and not target:
        raise KdoctorError(f"--target-version: {target_version!r} is not a version such as 1.35.")
    if uninstall == "":
        raise KdoctorError("--uninstall needs the name of a Helm release.")
    change = replace(
        options.change,
        home=options.namespace or (given.namespace if given else None),
        manifests=tuple(given.manifests) if given else (),
        target_minor=target,
        uninstall=uninstall,
    )
    return replace(options, namespace=None, change=change)


def _with_unrendered(report: Report, folders: list[Unrendered], options: Options) -> Report:
    """What was not rendered was not read, whichever check looked at the rest."""
    target = (
        ["--target-version", f"1.{options.change.target_minor}"]
        if options.change.target_minor
        else []
    )
    again = options.command("kdoctor", "check", "-f", "-", *target, namespace=options.change.home)
    for each in folders:
        command = f"{shlex.join(each.command)} | {again}"
        gap = Unread(str(each.folder), "unrendered", f"{each.why}, so run: {command}")
        report = dataclasses.replace(
            report, unread=(*report.unread, gap), next_command=report.next_command or command
        )
    return report


def _until_clean(look: Callable[[], Report], gate: Gate, patience: float) -> Report:
    deadline = time.monotonic() + patience
    told = None
    while True:
        try:
            report = look()
            if gate.exit_code(report) == CLEAN or time.monotonic() >= deadline:
                return report
            news = verdict(report)
        except UnreachableError as error:
            if time.monotonic() >= deadline:
                raise
            news = str(error)
        if news != told:
            tell(f"{news} Waiting for that to change.")
            told = news
        time.sleep(max(0, min(_PAUSE_SECONDS, deadline - time.monotonic())))


def _print(report: Report, output: Format, gate: Gate) -> None:
    if output is Format.junit:
        write(as_junit(report, gate))
    elif output is Format.sarif:
        write(as_json(sarif_log(report, gate)))
    elif output is Format.markdown:
        write(as_markdown(report))
    else:
        emit(output.value, report_lines(report), lambda: document(report))
