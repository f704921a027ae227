"""What the release's history makes of a command: an install, an upgrade or a refusal."""

from dataclasses import dataclass
from typing import Literal

from kdoctor.model.findings import Blocker
from kdoctor.model.preflight import CommandRefusal
from kdoctor.model.refs import ObjectRef
from kdoctor.tools.command_lines import CommandLine
from kdoctor.tools.helm.program import as_data, error_in
from kdoctor.tools.running import Output


@dataclass(frozen=True)
class Obstacle:
    why: str  # a clause
    quote: str  # what the real command prints, and `helm template` does not
    cure: str

    def refusal(self, line: CommandLine, release: ObjectRef, *causes: Blocker) -> CommandRefusal:
        what = f"{line.subcommand} the release {release.namespace}/{release.name}"
        message = f"Helm would refuse to {what}: {self.why}."
        return CommandRefusal(
            object=release, message=message, quote=self.quote, cure=self.cure, causes=causes
        )


@dataclass(frozen=True)
class Course:
    action: Literal["install", "upgrade"]
    revision: int = 1  # that the templates see
    base: int | None = None  # the revision that is upgraded
    obstacle: Obstacle | None = None


def statuses(history: Output) -> dict[int, str]:
    """By revision. Raises ValueError if they cannot be read."""
    if history.code and "release: not found" in error_in(history):
        return {}
    return {each["revision"]: each["status"] for each in as_data(history)}


def blind_course(line: CommandLine) -> Course:
    return Course("upgrade", 2) if line.subcommand == "upgrade" else Course("install")


def course_of(line: CommandLine, by_revision: dict[int, str]) -> Course:
    last = max(by_revision, default=0)
    status = by_revision.get(last, "")
    if line.subcommand == "install":
        if not status or (line.is_on("--replace") and status in ("uninstalled", "failed")):
            return Course("install")
        cure = "Use `helm upgrade --install`, or another name"
        why = f"a release of that name exists, and its status is {status}"
        return Course("install", obstacle=Obstacle(why, "a name that is still in use", cure))
    if line.is_on("--install") and status in ("", "uninstalled"):
        return Course("install")
    deployed = [number for number, each in by_revision.items() if each == "deployed"]
    base = max(deployed, default=last if status in ("failed", "superseded") else None)
    if status.startswith("pending"):
        quote = "another operation (install/upgrade/rollback) is in progress"
        cure = "Wait for the other operation, or roll the release back if none is running"
        return Course("upgrade", last + 1, base, Obstacle(f"its status is {status}", quote, cure))
    if base is None:
        why = f"its status is {status}" if status else "there is no such release"
        cure = "Check its name and namespace, or add --install"
        if status == "uninstalling":
            cure = "Finish its uninstall first"
        return Course("install", obstacle=Obstacle(why, "has no deployed releases", cure))
    return Course("upgrade", last + 1, base)
