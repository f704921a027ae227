"""Finds the manifests in what `helm install --dry-run` and `helm get all` print around them."""

import re
from bisect import bisect
from itertools import pairwise

from kdoctor.model.manifest import PrintedRelease, is_in_crds_folder

_HEADER = re.compile(
    r'^(?:Release ".*\n)?NAME: (.+)\n(?:LAST DEPLOYED: .+\n)?'
    r"NAMESPACE: (.+)\nSTATUS: .+\nREVISION: \d+$",
    re.MULTILINE,
)
_SECTIONS = re.compile(
    r"^HOOKS:\n(---\n.*?)??^MANIFEST:$(.*?)(?=^NOTES:$|\Z)", re.MULTILINE | re.DOTALL
)
_AN_OBJECT = re.compile(r"^\W*kind\W*:", re.MULTILINE)
_SOURCE = "# Source: "


def templates(text: str, starts: list[int]) -> list[str | None]:
    """For the documents that start at these lines. A file from crds/ is named only once."""
    lines = text.split("\n") if _SOURCE in text else []
    found: list[str | None] = []
    for previous, start in pairwise([0, *starts]):
        named = [each for each in lines[previous:start] if each.startswith(_SOURCE)]
        goes_on = found and is_in_crds_folder(found[-1])
        found.append(named[-1][len(_SOURCE) :].strip() if named else found[-1] if goes_on else None)
    return found


def releases(text: str, starts: list[int]) -> list[PrintedRelease | None]:
    """For the documents that start at these lines."""
    lines, position = [1], 0
    found: list[PrintedRelease | None] = [None]
    for header in _HEADER.finditer(text):
        lines.append(lines[-1] + text.count("\n", position, header.start()))
        found.append(PrintedRelease(header[1], header[2]))
        position = header.start()
    return [found[bisect(lines, start) - 1] for start in starts]


def release_namespaces(text: str) -> set[str]:
    return {namespace for _, namespace in _HEADER.findall(text)}


def without_commentary(text: str) -> str:
    """Helm's status, values and notes become empty lines, so that the rest keeps its numbers."""
    headers = list(_HEADER.finditer(text))
    if not headers:
        return text
    before = text[: headers[0].start()]
    kept = [before if _AN_OBJECT.search(before) else _blank(before)]
    ends = [*(header.start() for header in headers[1:]), len(text)]
    for header, end in zip(headers, ends, strict=True):
        release = text[header.start() : end]
        if found := _SECTIONS.search(release):
            status, notes = release[: found.start()], release[found.end() :]
            kept += ["---", _blank(status), "\n", found[1] or "", "---", found[2], _blank(notes)]
        else:
            kept.append(_blank(release))
    return "".join(kept)


def _blank(text: str) -> str:
    return "\n" * text.count("\n")
