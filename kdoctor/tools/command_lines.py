"""Reads a command line as Cobra and pflag do. No error quotes a value, which may be a secret."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from kdoctor.model.errors import KdoctorError, did_you_mean

Treatment = Literal["honoured", "passed over", "refused"]

_BOOLEANS = {
    **dict.fromkeys(("1", "t", "T", "true", "TRUE", "True"), True),
    **dict.fromkeys(("0", "f", "F", "false", "FALSE", "False"), False),
}
_DURATION = re.compile(r"[-+]?(0|((\d+\.?\d*|\.\d+)(ns|[u\u00b5\u03bcm]?s|m|h))+)")  # Go's


@dataclass(frozen=True)
class Flag:
    name: str  # "--values"
    short: str  # "-f", if it has such a form
    takes_value: bool  # from the next word. Any flag may have one after `=`.
    treatment: Treatment
    why_refused: str = ""


def flags(treatment: Treatment, spellings: str, why_refused: str = "") -> list[Flag]:
    """From words such as `--atomic` and `-f/--values=`, where `=` marks one that needs a value."""
    found = []
    for spelling in spellings.split():
        short, _, name = spelling.removesuffix("=").rpartition("/")
        found.append(Flag(name, short, spelling.endswith("="), treatment, why_refused))
    return found


@dataclass(frozen=True)
class Grammar:
    program: str
    subcommands: Mapping[str, Sequence[Flag]]  # with the global flags
    aliases: Mapping[str, str]


@dataclass(frozen=True)
class CommandLine:
    program: str
    typed: str  # the program's name or path
    subcommand: str
    arguments: tuple[str, ...]
    given: tuple[tuple[str, str], ...]  # by their long names, in order. A bare switch is "true".

    def has(self, name: str) -> bool:
        return bool(self.values(name))

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.given if name in names]

    def value(self, name: str, default: str = "") -> str:
        return [default, *self.values(name)][-1]

    def items(self, *names: str) -> list[str]:
        """Of a flag for which `a,b` is two values."""
        return [item for value in self.values(*names) for item in split_at_commas(value)]

    def is_on(self, *names: str) -> bool:
        """The last one counts, also of several names for one switch."""
        value = ["false", *self.values(*names)][-1]
        if value not in _BOOLEANS:
            raise KdoctorError(f"{self.program}'s {names[0]} must be true or false.")
        return _BOOLEANS[value]

    def repeated(self, *names: str) -> list[str]:
        """These flags, to pass them on. Joined, a value cannot be taken for a flag."""
        return [f"{name}={value}" for name, value in self.given if name in names]


def split_at_commas(value: str) -> list[str]:
    return next(csv.reader(value.splitlines()), [])


def without_login(url: str) -> str:
    """A URL's query may be a signature."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", url) if "://" in url else url


def read_command_line(grammar: Grammar, words: Sequence[str]) -> CommandLine:
    """`words` begin with the program."""
    program = grammar.program
    # Flags may come before the subcommand, so it takes all of them to find it.
    every = _Scanner(program, chain(*grammar.subcommands.values()), words[1:])
    written = next((value for flag, value in every if flag is None), "")
    subcommand = grammar.aliases.get(written, written)
    if subcommand not in grammar.subcommands:
        known = ", ".join(grammar.subcommands)
        named = f", not `{program} {written}`" if re.fullmatch("[a-z-]+", written) else ""
        raise KdoctorError(f"preflight judges these subcommands of {program}: {known}{named}.")
    parts = list(_Scanner(f"{program} {subcommand}", grammar.subcommands[subcommand], words[1:]))
    given = [(flag, value) for flag, value in parts if flag]
    for flag, value in given:
        if flag.treatment == "refused":
            raise KdoctorError(f"preflight cannot judge {flag.name}: {flag.why_refused}.")
        if flag.name == "--timeout" and not _DURATION.fullmatch(value):
            raise KdoctorError(f"{program}'s --timeout needs a unit, as in 300s or 5m.")
    arguments = tuple(value for flag, value in parts if flag is None)[1:]
    named_flags = tuple((flag.name, value) for flag, value in given)
    return CommandLine(program, words[0], subcommand, arguments, named_flags)


class _Scanner:
    """Yields each flag with its value, and each argument with None."""

    def __init__(self, title: str, known: Iterable[Flag], words: Sequence[str]) -> None:
        self._title, self._rest = title, iter(words)
        self._known = {spelling: each for each in known for spelling in (each.name, each.short)}

    def __iter__(self) -> Iterator[tuple[Flag | None, str]]:
        for word in self._rest:
            if word == "--":
                yield from ((None, each) for each in self._rest)
            elif word.startswith("--"):
                name, has_value, value = word.partition("=")
                flag = self._flag(name)
                yield flag, value if has_value else self._value_of(flag)
            elif word.startswith("-") and word != "-":
                yield from self._shorts(word[1:])
            else:
                yield None, word

    def _shorts(self, letters: str) -> Iterator[tuple[Flag, str]]:
        while letters:
            flag, letters = self._flag(f"-{letters[0]}"), letters[1:]
            if letters.startswith("=") and letters != "=":
                value, letters = letters[1:], ""
            elif letters and flag.takes_value:
                value, letters = letters, ""
            else:
                value = self._value_of(flag)
            yield flag, value

    def _flag(self, spelling: str) -> Flag:
        if flag := self._known.get(spelling):
            return flag
        name = re.split(r"[^\w.-]", spelling)[0]  # "--set a=b" may have been quoted as one word
        hint = did_you_mean(name, self._known) if name.startswith("--") else ""
        program = self._title.split()[0]
        raise KdoctorError(
            f"kdoctor does not know the flag {name} of `{self._title}`{hint}, so it cannot tell "
            f"what the command would do. kdoctor's own flags go before `{program}`."
        )

    def _value_of(self, flag: Flag) -> str:
        value = next(self._rest, None) if flag.takes_value else "true"
        if value is None:
            raise KdoctorError(f"The flag {flag.name} of `{self._title}` needs a value.")
        return value
