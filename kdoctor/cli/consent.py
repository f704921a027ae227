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

_YES = ("y", "yes")


@dataclass
class TerminalUser:
    yes: bool
    dry_run: bool
    text_output: bool
    transcript: Transcript = field(default_factory=Transcript)
    _headed: bool = False
    _input_has_ended: bool = False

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
        declined = self._declined(cluster, steps)
        return [step for step in steps if step.finding not in declined]

    def see(self, outcomes: Sequence[Step]) -> None:
        terminal.progress.close()
        terminal.show(self.transcript.outcome_lines(outcomes), on_stderr=not self.text_output)

    def _declined(self, cluster: Cluster, steps: Sequence[Step]) -> set[str]:
        """An answer counts for the steps that its question names, and for those that need them."""
        groups = list(grouped(steps, lambda step: (step.stage, step.likeness)).values())
        routine = [step for step in steps if step.fix.safety == "routine"]
        can_pick = sum(group[0].fix.safety == "routine" for group in groups) > 1
        if can_pick and not self._input_has_ended:
            terminal.tell("To decide on the routine steps one by one, answer `each`.")
        answer = self._ask_about_routine(cluster, routine) if routine else ""
        one_by_one = can_pick and answer in ("e", "each")
        declined = set() if one_by_one or answer in _YES else {step.finding for step in routine}
        for group in groups:
            declined |= {step.finding for step in group if not declined.isdisjoint(step.after)}
            if not (alike := [step for step in group if step.finding not in declined]):
                continue
            if alike[0].fix.safety == "risky":
                is_agreed = self._is_typed_out(alike, with_notes=len(groups) > 1)
            else:
                is_agreed = not one_by_one or self._is_picked(cluster, alike)
            if not is_agreed:
                declined |= {step.finding for step in alike}
        return declined

    def _ask_about_routine(self, cluster: Cluster, steps: list[Step]) -> str:
        question = f"Apply {count(len(steps), 'routine change')} to {cluster.context}? [y/N] "
        return self._ask(steps, question).lower()

    def _is_picked(self, cluster: Cluster, alike: list[Step]) -> bool:
        self._remind(alike, with_notes=False)
        return self._ask_about_routine(cluster, alike) in _YES

    def _is_typed_out(self, alike: list[Step], with_notes: bool) -> bool:
        what, word = _confirmation(alike)
        self._remind(alike, with_notes)
        to_all = f" to all {len(alike):,}" if len(alike) > 1 else ""
        answer = self._ask(alike, f"Type {what} ({word}) to apply{to_all}; Enter skips: ")
        if answer != word and answer.lower() not in ("", "n", "no"):
            terminal.tell("What you typed does not match, so the step is skipped.")
        return answer == word

    def _remind(self, alike: list[Step], with_notes: bool) -> None:
        if not self._input_has_ended:
            terminal.show(self.transcript.reminder_lines(alike, with_notes), on_stderr=True)

    def _ask(self, steps: list[Step], question: str) -> str:
        """The end of input declines all that has not been answered."""
        if self._input_has_ended:
            return ""
        answer = terminal.ask(f"{self.transcript.name(steps)}: {question}")
        self._input_has_ended = answer is None
        return answer or ""


def _confirmation(alike: list[Step]) -> tuple[str, str]:
    if len(alike) == 1:
        return "its name", alike[0].object.name
    if finalizer := alike[0].finalizer:
        return "the finalizer", finalizer
    return "their number", str(len(alike))
