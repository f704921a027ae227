"""`kdoctor snapshot`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from kdoctor.cli import flags
from kdoctor.cli.settings import Connection, listed
from kdoctor.cli.terminal import tell
from kdoctor.engine.recording import record
from kdoctor.engine.registry import load_registry
from kdoctor.engine.reporting import report_on
from kdoctor.files.snapshot_file import save_snapshot
from kdoctor.model.report import Gate
from kdoctor.render.text import gap_sentences


def snapshot(
    file: Annotated[Path, Argument(help="Where to save it, for `check --snapshot`.")],
    exclude: flags.Exclude = None,
    kubeconfig: flags.Kubeconfig = None,
    context: flags.Context = None,
    as_user: flags.AsUser = None,
    as_groups: flags.AsGroups = None,
    request_timeout: flags.RequestTimeout = flags.DEFAULT_TIMEOUT,
) -> None:
    """Save what the checks read, free of secrets."""
    source = Connection(kubeconfig, context, as_user, as_groups, request_timeout).open()
    exam = record(source, load_registry(), listed(exclude))
    save_snapshot(exam.snapshot, file)
    report = report_on(exam, [])
    for label, sentence in gap_sentences(report):
        tell(f"{label}: {sentence}")
    tell(
        f"Saved {'a' if report.complete else 'an incomplete'} snapshot of "
        f"{report.cluster.context} as {file}."
    )
    raise Exit(Gate().exit_code(report))
