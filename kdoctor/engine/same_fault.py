"""Whether a finding is the fault that a baseline recorded: it is, if it says nothing new.

Each statement of the finding must lie within one recorded statement, and no count may have grown.
What changes by itself is left out first.
"""

import re
from collections.abc import Iterator
from typing import Any

from kdoctor.model.findings import RANK, LinkedFinding
from kdoctor.model.rules import Recorded, unnumbered

_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"  # the alphabet of generated names
_CHANGES_BY_ITSELF = re.compile(
    "|".join(
        [
            r'(?<=\bPod )[\w./-]+|(?<=\bpod )"[^"]*"|(?<=\bpods )"[^"]*"',
            rf"(?:-{_RANDOM}{{8,10}})?-{_RANDOM}{{5}}\b",
            r"\b(?=[a-f]*\d)[0-9a-f]{8,}(?:-[0-9a-f]{4,12})*\b",  # uids and hashes
            r"\[[0-9a-f]*:[0-9a-f:]+\]",  # IPv6 addresses
            r"\b(?:\w{3},? )?(?:\d+ )?(?:Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec) +\d+",
            r"\b\d+ (?:second|minute|hour|day|time|restart|pod|replica|healthy|ready)s?\b",
            r"\b(?i:line|column|port|revision) \d+",
            r"<redacted>|(?<!\S)\S* \.\.\. \S*|(?<!\S)\S*\.\.\.$",  # and words that were cut
        ]
    )
)
_WORD = re.compile(r"\w(?:[\w./*-]|\[[^\]\s]*\])*")
_GRAMMAR = {"a", "an", "the", "and", "or", "of", "is", "are", "has", "have", "it", "they", "more"}
_COUNT = re.compile(r"(?<![\w.:/,-])(\d+(?:,\d{3})*) ([A-Za-z]+)")
_UNLISTED = re.compile(r" and (\d+(?:,\d{3})*) more\b")
_QUOTED = re.compile(r'"[^"]*"')
_NAME = re.compile(r"[./\d]")  # as in spec.replicas, shop/web or v1
_FIELD_ERROR = r"[\w.<>*/\[\]-]{1,500}: (?:Forbidden|Too|Not|Internal|[A-Z]\w+ value)\b"
_BETWEEN_FIELD_ERRORS = re.compile(rf"(?:, |: \[?)(?={_FIELD_ERROR})")


def is_same_fault(now: LinkedFinding, then: Recorded, has_same_wording: bool) -> bool:
    if now.code != then.code or RANK[now.severity] > RANK[then.severity]:
        return False
    if not {*map(unnumbered, now.caused_by)} <= {*map(unnumbered, then.caused_by)}:
        return False
    if now.caused_by and not now.location:  # its words only sum up its causes
        return True
    record = _Record(then)
    if not record.has_details(now.details):
        return False
    own = _statements(now.message, now.details.get("cause"))
    # The evidence on a manifest is why it fails. On a live object it is what was seen this time.
    evidence = _statements(*now.evidence) if now.location else []
    if any(map(record.has_lower_count, (*own, *evidence))):
        return False
    if has_same_wording:
        return all(map(record.says, (*own, *evidence)))
    # kdoctor's own sentences may have been reworded. Names and the server's words have not.
    listed = _listed(now.details)
    quotes = [each for each in own if re.match(_FIELD_ERROR, each)]
    quotes += [each for each in evidence if _names(each)]
    return all(map(record.says, quotes)) and all(record.names(each, listed) for each in own)


class _Record:
    def __init__(self, then: Recorded) -> None:
        self._details, self._name = then.details, then.object.name
        self._statements = _statements(then.message, then.details.get("cause"), *then.evidence)
        self._listed = _listed(then.details)  # in full, where a sentence gives the first few

    def has_details(self, details: dict[str, Any]) -> bool:
        """Of the keys that both have: one version may know more of them than the other."""
        for key in (details.keys() & self._details.keys()) - {"cause"}:
            known = {frozenset(_words(each)) for each in _items(self._details[key])}
            if any(frozenset(_words(each)) not in known for each in _items(details[key])):
                return False
        return True

    def has_lower_count(self, statement: str) -> bool:
        before = [pair for each in self._statements for pair in _counts(each)]
        return any(
            number > max((n for what, n in before if what == noun), default=number)
            for noun, number in _counts(statement)
        )

    def says(self, statement: str) -> bool:
        words = self._words(statement) - self._listed
        for each in self._statements:
            new = words - self._words(each)
            if len(new) <= _came_into_view(each, statement) and all(map(_NAME.search, new)):
                return True
        return False

    def names(self, statement: str, listed: set[str]) -> bool:
        """Whether the record has the names that the statement has, in whichever words."""
        names = (_names(statement) | listed) & self._words(statement)
        unknown = names.difference(self._listed, *map(self._words, self._statements))
        return len(unknown) <= max(_came_into_view(each, statement) for each in self._statements)

    def _words(self, text: str) -> set[str]:
        # The server adds five characters to a generateName.
        return _words(re.sub(rf"(?<={re.escape(self._name)}){_RANDOM}{{5}}\b", "", text))


def _statements(*texts: object) -> list[str]:
    """One refusal may list several fields, each with its own fault."""
    lines = (each for each in texts if isinstance(each, str))
    return [part for line in lines for part in _BETWEEN_FIELD_ERRORS.split(line)]


def _words(text: str) -> set[str]:
    """Without numbers, which takes out ages, times, addresses and ports too."""
    words = (each.rstrip(".-") for each in _WORD.findall(_CHANGES_BY_ITSELF.sub(" ", text)))
    return {_singular(each) for each in words if not each[0].isdigit() and each not in _GRAMMAR}


def _singular(word: str) -> str:
    return word.removesuffix("s") if word.isalpha() else word


def _names(text: str) -> set[str]:
    quoted = _words(" ".join(_QUOTED.findall(text)))
    return quoted | {each for each in _words(text) if _NAME.search(each)}


def _counts(text: str) -> Iterator[tuple[str, int]]:
    for number, noun in _COUNT.findall(_CHANGES_BY_ITSELF.sub(" ", text)):
        if noun == "more" or noun not in _GRAMMAR:
            yield _singular(noun), int(number.replace(",", ""))


def _came_into_view(then: str, now: str) -> int:
    """As `a, b, c and 4 more` shrinks, it shows names that the record had no room for."""
    before, after = (
        sum(int(each.replace(",", "")) for each in _UNLISTED.findall(text)) for text in (then, now)
    )
    return max(0, before - after)


def _items(value: Any) -> list[str]:
    items = value if isinstance(value, list | tuple) else [value]
    return [
        " ".join(map(str, each.values())) if isinstance(each, dict) else str(each)
        for each in items
        if each is not None
    ]


def _listed(details: dict[str, Any]) -> set[str]:
    lists = (each for each in details.values() if isinstance(each, list | tuple))
    return {word for each in lists for item in _items(each) for word in _words(item)}
