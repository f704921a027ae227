"""Repair what the checks find, or only show the plan."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from kdoctor.commands.subjects import locate, require_namespace
from kdoctor.engine.registry import Registry
from kdoctor.kube.objects import cluster_uid
from kdoctor.kube.source import LiveCluster
from kdoctor.model.errors import KdoctorError
from kdoctor.model.options import Options
from kdoctor.model.plan import Step
from kdoctor.model.report import Report
from kdoctor.repair.outcome import final_report
from kdoctor.repair.plan import Plan, SavedStep, Settings
from kdoctor.repair.request import Request
from kdoctor.repair.runs import Run, is_same_cluster
from kdoctor.repair.sequel import with_sequel
from kdoctor.repair.session import Session, User


class Outcome(NamedTuple):
    report: Report
    steps: list[Step]
    run: Run | None  # holds the backups, if there are any
    exit_code: int


def require_repairs(registry: Registry, options: Options, names: Sequence[str]) -> None:
    """A run that could repair nothing must not end as if all were well."""
    for check in (registry.checks[name] for name in names if name in registry.checks):
        is_configured = check.implied_by and check.implied_by(options.change, names)
        if check.instead_of_fix and not is_configured:
            raise KdoctorError(
                f"The check {check.name} has nothing that `fix` can repair. {check.instead_of_fix}"
            )


def fix(
    source: LiveCluster,
    registry: Registry,
    options: Options,
    request: Request,
    user: User,
    plan_file: Path | None,
) -> Outcome:
    """With a `plan_file`, the steps are saved there and not applied."""
    session = Session(source, registry, options, request, user)
    require_namespace(session.exam)
    steps = _save_plan(session, plan_file) if plan_file else _carry_out(session, user)
    return _outcome(source, registry, session, user, steps)


def apply_plan(
    source: LiveCluster, registry: Registry, options: Options, plan: Plan, user: User
) -> Outcome:
    """Apply those of its steps that are still diagnosed, and no others."""
    here = source.open(options).cluster
    made_for = plan.cluster.server, plan.cluster_uid
    if not is_same_cluster(made_for, (here.server, cluster_uid(source.client))):
        raise KdoctorError(
            f"The plan was made for another cluster, in the context {plan.cluster.context} "
            f"({plan.cluster.server}). This is the context {here.context} ({here.server})."
        )
    registry.require(*plan.request.names)
    session = Session(source, registry, plan.settings.added_to(options), plan.request, user, plan)
    steps = _carry_out(session, user)
    return _outcome(
        source, registry, session, user, [*steps, *plan.no_longer_among(steps, session.exam)]
    )


def with_objects(
    source: LiveCluster, options: Options, request: Request, only: Sequence[str]
) -> Request:
    """The request, narrowed to some objects, each written as TYPE/NAME."""
    objects = (locate(source, source.open(options), each, options.namespace) for each in only)
    return structs.replace(request, only=tuple(objects))


def _save_plan(session: Session, file: Path) -> list[Step]:
    """Write down the steps that `--yes` would apply."""
    steps, snapshot = session.plan(), session.exam.snapshot
    tried = zip(steps, session.runner.dry_run(snapshot.discovery, steps), strict=True)
    # Whoever applies the plan may have rights that its author lacks.
    steps = [step if trial.obstacle == "no-right" else trial for step, trial in tried]
    Plan(
        made_at=snapshot.now,
        cluster=snapshot.cluster,
        cluster_uid=cluster_uid(session.runner.client),
        request=session.request,
        settings=Settings.of(snapshot.options),
        steps=[SavedStep.of(step) for step in steps if step.status == "planned"],
    ).save(file)
    return steps


def _carry_out(session: Session, user: User) -> list[Step]:
    if user.dry_run:
        return session.runner.dry_run(session.exam.snapshot.discovery, session.steps)
    with _owning_up(session, user):
        return session.run()


@contextmanager
def _owning_up(session: Session, user: User) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, KdoctorError):
        run = session.runner.run
        done = f"Backups of what was changed are in {run.folder}" if run else "Nothing was changed"
        user.warn(f"Stopped early. {done}; run the same command again to finish.")
        raise


def _outcome(
    source: LiveCluster, registry: Registry, session: Session, user: User, steps: list[Step]
) -> Outcome:
    report, code = final_report(session.exam, session.request, steps, session.recovery)
    with _owning_up(session, user):
        report = with_sequel(
            report, source, registry, session.exam.snapshot, session.request, steps
        )
    run = session.runner.run if any(step.backup for step in steps) else None
    return Outcome(report, steps, run, code)
