"""Show a plan and get a yes for it."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

from kdoctor.cli import terminal
from kdoctor.model.errors import KdoctorError
from kdoctor.model.grouping import grouped
from kdoctor.model.plan import Step
from kdoctor.model.snapshot import Cluster
from kdoctor.model.words import count
from kdoctor.output.lines import Line
from kdoctor.output.steps import Transcript
from kdoctor.output.text import heading


@dataclass
class TerminalUser:
    yes: bool
    dry_run: bool
    text_output: bool
    transcript: Transcript = field(default_factory=Transcript)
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
        lines = chain(
            self.heading_once(cluster), self.transcript.plan_lines(cluster.context, steps)
        )
        terminal.show(lines, on_stderr=self.at_prompt or not self.text_output)
        if self.yes:
            return list(steps)
        routine = [step for step in steps if step.fix.safety == "routine"]
        if routine:
            question = f"Apply {count(len(routine), 'routine change')} to {cluster.context}?"
            answer = terminal.ask(f"{self.transcript.name(routine)}: {question} [y/N] ")
            if (answer or "").lower() not in ("y", "yes"):
                return []
        declined = self._not_typed_out(steps)
        return [step for step in steps if step.finding not in declined]

    def see(self, outcomes: Sequence[Step]) -> None:
        terminal.progress.close()
        terminal.show(self.transcript.outcome_lines(outcomes), on_stderr=not self.text_output)

    def _not_typed_out(self, steps: Sequence[Step]) -> set[str]:
        """Ask for each group of risky steps. One that needs a declined step is not asked for."""
        declined: set[str] = set()
        answer: str | None = ""
        groups = grouped(steps, lambda step: (step.stage, step.likeness)).values()
        for group in groups:
            declined |= {step.finding for step in group if not declined.isdisjoint(step.after)}
            alike = [s for s in group if s.fix.safety == "risky" and s.finding not in declined]
            if not alike:
                continue
            what, word = _confirmation(alike)
            if answer is not None:  # the end of input declines all the rest
                answer = self._ask_for(alike, f"{what} ({word})", with_notes=len(groups) > 1)
            if answer != word:
                declined |= {step.finding for step in alike}
            if answer and answer != word:
                terminal.tell("What you typed does not match, so the step is skipped.")
        return declined

    def _ask_for(self, alike: list[Step], what: str, with_notes: bool) -> str | None:
        terminal.show(self.transcript.risky_lines(alike, with_notes), on_stderr=True)
        to_all = f" to all {len(alike):,}" if len(alike) > 1 else ""
        return terminal.ask(
            f"{self.transcript.name(alike)}: Type {what} to apply{to_all}; Enter skips: "
        )


def _confirmation(alike: list[Step]) -> tuple[str, str]:
    if len(alike) == 1:
        return "its name", alike[0].object.name
    if finalizer := alike[0].finalizer:
        return "the finalizer", finalizer
    return "their number", str(len(alike))
