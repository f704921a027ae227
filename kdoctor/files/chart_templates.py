"""Which values a chart's templates read, as far as their text tells."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from kdoctor.model.chart import ValueKey

_ACTION = re.compile(r"\{\{-?(.*?)-?\}\}", re.DOTALL)
_COMMENT = re.compile(r"\{\{-? */\*.*?\*/ *-?\}\}", re.DOTALL)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_CHAIN = re.compile(r"(?<![\w)])(\$\w*|(?=\.))((?:\.[\w-]+)*)\.?")
# `(.Values.a | default dict).b` and `index .Values.a "b"` are both `.Values.a.b`.
_BRACKETED = re.compile(r"\(\s*([$.][\w.-]*)(?:\s*\|\s*default \(?dict\)?)?\s*\)(?=\.)")
_INDEXED = re.compile(r'\b(?:index|get|hasKey)\s+([$.][\w.-]*)((?:\s+"[\w-]+")+)')
_BINDING = re.compile(
    r"(with\s+|else with\s+)?(?:(\$\w+)\s*:?=\s*)?(\S+)(?:\s*\|\s*default \(?dict\)?)?"
)
_LOOKS_INSIDE = re.compile(r":=|\||(?<![.\w])(include|index|get|dig|hasKey|pluck|keys|values|len) ")
_OPENS = ("if", "with", "range", "define", "block")


@dataclass
class Uses:
    whole: set[ValueKey] = field(default_factory=set)  # anything beneath these may count
    tested: set[ValueKey] = field(default_factory=set)  # only whether these are set
    words: set[str] = field(default_factory=set)  # fields of unknown things, and strings


def uses_in(templates: Iterable[str]) -> Uses:
    uses = Uses()
    for text in templates:
        _Reader(uses).read(text)
    return uses


class _Reader:
    """Follows the dot and variables while they stand for a value. Any other use takes all of it."""

    def __init__(self, uses: Uses) -> None:
        self._uses = uses
        self._dots: list[ValueKey | None] = [None]
        self._variables: dict[str, set[ValueKey]] = {}

    def read(self, text: str) -> None:
        for action in _ACTION.findall(_COMMENT.sub("", text)):
            self._act(_as_chains(" ".join(action.split())))

    def _act(self, action: str) -> None:
        keyword = action.partition(" ")[0]
        if keyword == "end" and len(self._dots) > 1:
            self._dots.pop()
        elif keyword == "else" and len(self._dots) > 1:
            self._dots[-1] = self._dots[-2]
        dot = self._dots[-1] if keyword in ("if", "else") else None
        bound = _BINDING.fullmatch(action)
        chain = _CHAIN.fullmatch(bound[3]) if bound and (bound[1] or bound[2]) else None
        keys = self._resolved(chain) if chain else set()
        if bound and len(keys) == 1:
            self._uses.tested |= keys
            self._variables.setdefault(bound[2] or "", set()).update(keys)
            dot = min(keys) if bound[1] else dot
        else:
            self._note(action)
        if keyword in _OPENS:
            self._dots.append(dot)
        elif keyword == "else":
            self._dots[-1] = dot

    def _note(self, action: str) -> None:
        is_a_test = re.match(r"(else )?if ", action) and not _LOOKS_INSIDE.search(action)
        for string in _STRING.findall(action):
            self._uses.words.update(re.findall(r"[\w-]+", string))
            if ".Values." in string:  # for `tpl`
                self._note(string[1:-1].replace('"', " "))
        for chain in _CHAIN.finditer(_STRING.sub('""', action)):
            keys = self._resolved(chain)
            (self._uses.tested if is_a_test else self._uses.whole).update(keys)

    def _resolved(self, chain: re.Match[str]) -> set[ValueKey]:
        steps = tuple(chain[2].split(".")[1:])
        if "Values" in steps:
            return {tuple(e for e in steps[steps.index("Values") + 1 :] if e != "AsMap")}
        if chain[1]:
            bases = self._variables.get(chain[1], set())
        else:
            bases = set() if self._dots[-1] is None else {self._dots[-1]}
        if not bases:
            self._uses.words.update(steps)
        return {(*base, *steps) for base in bases}


def _as_chains(action: str) -> str:
    def indexed(found: re.Match[str]) -> str:
        return found[1].rstrip(".") + "".join(f".{e}" for e in found[2].replace('"', "").split())

    while True:
        plainer = _BRACKETED.sub(lambda found: found[1].rstrip("."), _INDEXED.sub(indexed, action))
        if plainer == action:
            return action
        action = plainer
