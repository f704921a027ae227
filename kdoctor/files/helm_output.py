"""Finds the manifests in what `helm install --dry-run` and `helm get all` print around them."""

import re

_HEADER = re.compile(
    r'^(?:Release ".*\n)?NAME: .+\n(?:LAST DEPLOYED: .+\n)?'
    r"NAMESPACE: (.+)\nSTATUS: .+\nREVISION: \d+$",
    re.MULTILINE,
)
_SECTIONS = re.compile(
    r"^HOOKS:\n(---\n.*?)??^MANIFEST:$(.*?)(?=^NOTES:$|\Z)", re.MULTILINE | re.DOTALL
)
_AN_OBJECT = re.compile(r"^\W*kind\W*:", re.MULTILINE)


def release_namespaces(text: str) -> set[str]:
    return set(_HEADER.findall(text))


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
