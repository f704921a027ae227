"""Show a plan and get a yes for it."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from kdoctor.cli import terminal
from kdoctor.model.errors import KdoctorError
from kdoctor.model.grouping import grouped
from kdoctor.model.plan import Step
from kdoctor.model.snapshot import Cluster
from kdoctor.model.words import count
from kdoctor.render.lines import Line
from kdoctor.render.steps import plan_lines, risky_lines
from kdoctor.render.text import heading


@dataclass
class TerminalUser:
    yes: bool
    dry_run: bool
    text_output: bool
    _headed: bool = False

    tell = staticmethod(terminal.tell)
    warn = staticmethod(terminal.complain)
    progress = terminal.progress

    def __post_init__(self) -> None:
        if self.at_prompt and not (sys.stdin and sys.stdin.isatty()):
            raise KdoctorError(
                "There is no terminal to ask on; pass --dry-run to see the plan, or "
                "--yes to apply it."
            )

    @property
    def at_prompt(self) -> bool:
        return not self.yes and not self.dry_run

    def heading_once(self, cluster: Cluster) -> list[Line]:
        lines = [] if self._headed else list(heading(cluster))
        self._headed = True
        return lines

    def agree(self, cluster: Cluster, steps: Sequence[Step]) -> list[Step]:
        # A plan is part of the question, wherever stdout leads.
        lines = chain(self.heading_once(cluster), plan_lines(cluster.context, steps))
        terminal.show(lines, on_stderr=self.at_prompt or not self.text_output)
        if self.yes:
            return list(steps)
        routine = [step for step in steps if step.fix.safety == "routine"]
        if routine:
            answer = terminal.ask(
                f"Apply {count(len(routine), 'routine change')} to {cluster.context}? [y/N] "
            )
            if (answer or "").lower() not in ("y", "yes"):
                return []
        return routine + _typed_out([step for step in steps if step.fix.safety != "routine"])


def _typed_out(risky: list[Step]) -> list[Step]:
    agreed = []
    groups = grouped(risky, lambda step: step.likeness).values()
    for alike in groups:
        terminal.show(risky_lines(alike, with_notes=len(groups) > 1), on_stderr=True)
        what, word = _confirmation(alike)
        to_all = f" to all {len(alike):,}" if len(alike) > 1 else ""
        answer = terminal.ask(f"Type {what} ({word}) to apply{to_all}; Enter skips: ")
        if answer is None:
            break
        if answer == word:
            agreed += alike
        elif answer:
            terminal.tell(f"That is not {what}, so the step is skipped.")
    return agreed


def _confirmation(alike: list[Step]) -> tuple[str, str]:
    if len(alike) == 1:
        return "its name", alike[0].object.name
    if finalizer := alike[0].finalizer:
        return "the finalizer", finalizer
    return "their number", str(len(alike))
