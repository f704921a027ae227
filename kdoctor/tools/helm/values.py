"""The values of a command, as Helm itself reads them, and the old ones that it would reuse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kdoctor.files.text import read_once
from kdoctor.files.yaml_text import as_yaml
from kdoctor.model.errors import KdoctorError
from kdoctor.model.given_values import from_a_program
from kdoctor.model.words import quoted
from kdoctor.tools.command_lines import CommandLine, split_at_commas
from kdoctor.tools.helm import flags
from kdoctor.tools.helm.fetching import credentials_in
from kdoctor.tools.helm.program import Helm

Tree = dict[str, Any]


@dataclass(frozen=True, repr=False)
class Values:
    words: tuple[str, ...] = ()  # the flags that give them to `helm template`
    given: Tree = field(default_factory=dict)
    reused: Tree = field(default_factory=dict)  # of the release's own, those that still count
    defaults: Tree | None = None  # in place of the chart's own


def read_values(helm: Helm, line: CommandLine, scratch: Path) -> Values:
    """Helm itself parses and merges them."""
    words = tuple(_flags_for(line, scratch))
    if not words:
        return Values()
    try:
        return Values(words, helm.evaluate(".Values", *words) or {})
    except ValueError as error:
        raise KdoctorError(f"Helm cannot read the values: {_why_not(str(error), line)}.") from None


def with_old(values: Values, old: Tree, defaults: Tree | None, scratch: Path) -> Values:
    """As `helm upgrade` merges them, which is not quite as one more file would be."""
    reused, file = _not_overridden(old, values.given), scratch / "reused.json"
    if _cancels(old, values.given):
        file.write_bytes(as_yaml(_merged(old, values.given)))
        return Values((f"--values={file}",), values.given, reused, defaults)
    # The command's own flags stay, since a file would turn the integers of --set into floats.
    file.write_bytes(as_yaml(reused))
    return Values((f"--values={file}", *values.words), values.given, reused, defaults)


def _not_overridden(old: Tree, new: Tree) -> Tree:
    """A new list replaces the old one whole, also if --set names just one of its items."""
    return {
        key: _not_overridden(value, new[key]) if key in new else value
        for key, value in old.items()
        if key not in new or _are_maps(value, new[key])
    }


def _cancels(old: Tree, new: Tree) -> bool:
    """A null on top of an old value removes just that one, and leaves the chart's default."""
    return any(
        _cancels(old[key], value) if _are_maps(old[key], value) else value is None
        for key, value in new.items()
        if old.get(key) is not None
    )


def _merged(old: Tree, new: Tree) -> Tree:
    merged = old | new
    for key in old.keys() & new.keys():
        if _are_maps(old[key], new[key]):
            merged[key] = _merged(old[key], new[key])
        elif new[key] is None and old[key] is not None:
            del merged[key]
    return merged


def _are_maps(*values: object) -> bool:
    return all(isinstance(each, dict) for each in values)


def _flags_for(line: CommandLine, scratch: Path) -> Iterator[str]:
    """Helm is started several times, and a pipe can be read only once."""
    copies: dict[str, str] = {}

    def lasting(source: str, flag: str) -> str:
        if _is_a_pipe(source) and source not in copies:
            copy = scratch / f"piped-{len(copies) + 1}"
            copy.write_bytes(read_once(source, flag))
            copies[source] = str(copy)
        return copies.get(source, source)

    for name, value in line.given:
        if name == "--values":
            for each in split_at_commas(value):
                source = lasting(each, name).replace('"', '""')
                yield f'--values="{source}"'
        elif name == "--set-file":
            pairs = re.sub(r"(?<==)[^,]+", lambda file: lasting(file[0], "--set-file"), value)
            yield f"{name}={pairs}"
        elif name in flags.VALUES:
            yield f"{name}={value}"


def _is_a_pipe(source: str) -> bool:
    try:
        return source == "-" or source.startswith(("/dev/", "/proc/")) or Path(source).is_fifo()
    except OSError:  # its text has the path, which may be a value that was given in its place
        return False


def _why_not(error: str, line: CommandLine) -> str:
    """Helm's parsers quote the text, and nothing is yet known of which parts are values."""
    for key, _, file in (each.partition("=") for each in line.items("--set-file")):
        if f"open {file}: " in error:  # it may be the value itself
            return f"the file that --set-file names for {key} cannot be opened"
    if any("=" in each and f"open {each}: " in error for each in line.items("--values")):
        return "-f takes a file, and a KEY=VALUE needs --set"
    if found := re.match(r"failed parsing (--[\w-]+)", error):
        comma = ". A comma in a value needs a backslash" if "has no value" in error else ""
        return f"a {found[1]} is not valid{comma}"
    if found := re.match(r"failed to parse (.+?): ", error):
        where = re.search(r"line \d+", error[found.end() :])
        file = "the piped file" if "piped-" in found[1] else found[1]
        error = f"{file} is not a YAML map" + (f" ({where[0]})" if where else "")
        return from_a_program(error, credentials_in(line))
    return quoted(from_a_program(error, credentials_in(line)))
