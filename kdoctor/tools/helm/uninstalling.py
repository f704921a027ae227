"""Finds the releases that `helm uninstall` would remove."""

from kdoctor.model.errors import KdoctorError
from kdoctor.model.findings import Unread
from kdoctor.model.options import Change
from kdoctor.model.preflight import Deleting, Preflight
from kdoctor.model.refs import ObjectRef
from kdoctor.tools.command_lines import CommandLine
from kdoctor.tools.helm import history
from kdoctor.tools.helm.deploying import RELEASE_NAME
from kdoctor.tools.helm.program import Helm


def removal(helm: Helm, line: CommandLine, home: str) -> Change:
    if not (line.arguments and all(map(RELEASE_NAME.fullmatch, line.arguments))):
        raise KdoctorError("`helm uninstall` needs the names of releases.")
    releases, refusals, gaps = [], [], []
    for name in dict.fromkeys(line.arguments):
        try:
            statuses = history.statuses(helm.run("history", "--output=json", "--max=1", name))
        except ValueError as error:
            why = f"Helm cannot read the history of the release {home}/{name}: {error}"
            gaps.append(Unread(f"release/{name}", "unknown", why))
            releases.append(name)
            continue
        status = "".join(statuses.values())
        if obstacle := _obstacle(line, status):
            refusals.append(obstacle.refusal(line, ObjectRef("helm.sh", "Release", home, name)))
        elif status not in ("", "uninstalled"):
            releases.append(name)
    kept = filter(line.is_on, ("--keep-history", "--no-hooks", "--ignore-not-found"))
    deleting = Deleting(
        program="helm",
        words=("uninstall", *line.arguments, *kept, *line.repeated("--cascade")),
        releases=tuple(releases),
        orphans=line.value("--cascade") == "orphan",  # Helm takes an unknown word for background
        no_hooks=line.is_on("--no-hooks"),
    )
    preflight = Preflight(refusals=tuple(refusals), gaps=tuple(gaps), deleting=deleting)
    return Change(home=home, uninstall="helm", preflight=preflight)


def _obstacle(line: CommandLine, status: str) -> history.Obstacle | None:
    if not (status or line.is_on("--ignore-not-found")):
        cure = "Check its name and namespace, or add --ignore-not-found"
        return history.Obstacle("there is no such release", "release: not found", cure)
    if status == "uninstalled" and line.is_on("--keep-history"):
        cure = "Drop --keep-history to delete its history too"
        return history.Obstacle("its status is uninstalled", "is already deleted", cure)
    return None
