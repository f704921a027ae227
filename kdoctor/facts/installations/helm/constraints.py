"""A chart's kubeVersion, in the language of Masterminds/semver, which no Python library reads."""

import re

Version = tuple[int, int, int]

_VERSION = r"v?([\dxX*]+)(?:\.([\dxX*]+))?(?:\.([\dxX*]+))?(-[\w.-]+)?(?:\+[\w.-]+)?"
_TERM = re.compile(rf"(!=|>=|=>|<=|=<|~>|[=><~^]?)\s*{_VERSION}[\s,]*")
_RANGE = re.compile(r"([^\s,]+)\s+-\s+([^\s,]+)")


def admits(constraint: str, version: Version) -> bool | None:
    """Of a version that is no pre-release. None if the constraint cannot be read."""
    ways = [_RANGE.sub(r">=\1 <=\2", each).strip() for each in constraint.split("||")]
    if any(_TERM.sub("", each) or not each for each in ways):
        return None
    return any(all(_holds(term, version) for term in _TERM.finditer(each)) for each in ways)


def _holds(term: re.Match[str], version: Version) -> bool:
    sign, written = term[1], []
    for part in term.groups("")[1:4]:
        if not part.isdecimal():
            break
        written.append(int(part))
    bound, own = tuple(written), version[: len(written)]
    is_above = own > bound or (own == bound and bool(term[5]) and len(bound) == len(version))
    is_at = own == bound and not is_above
    if sign in ("~", "~>", "^"):
        fixed = 2 if sign != "^" or bound[:1] == (0,) else 1
        return own >= bound and own[:fixed] == bound[:fixed]
    if sign == "!=":
        return not is_at
    return (
        ("=" in (sign or "=") and is_at)
        or (">" in sign and is_above)
        or ("<" in sign and own < bound)
    )
