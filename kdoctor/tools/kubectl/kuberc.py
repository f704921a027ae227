"""The defaults for flags that the user keeps in kubectl's preferences file, kuberc."""

import os
from dataclasses import replace

import msgspec

from kdoctor.files.kuberc import kuberc_path
from kdoctor.files.quick_yaml import load
from kdoctor.files.text import read_text
from kdoctor.model.errors import KdoctorError
from kdoctor.model.shapes import without_nulls
from kdoctor.tools.command_lines import CommandLine, read_command_line
from kdoctor.tools.kubectl.flags import GRAMMAR


class _Option(msgspec.Struct):
    name: str
    default: str = ""


class _Defaults(msgspec.Struct):
    command: str
    options: list[_Option] = []
    flags: list[_Option] = []  # v1alpha1


class _Preference(msgspec.Struct):
    defaults: list[_Defaults] = []
    overrides: list[_Defaults] = []  # v1alpha1


def with_defaults(line: CommandLine) -> CommandLine:
    """A kuberc often makes every apply a server-side one."""
    if named := line.value("--kuberc"):
        os.environ["KUBERC"] = named  # so that the login heeds its policy for exec plugins too
    if not (path := kuberc_path()):
        return line
    try:
        documents = without_nulls(load(read_text(path), str(path)))
        preferences = msgspec.convert(documents, list[_Preference])
    except msgspec.ValidationError as error:
        raise KdoctorError(f"{path} is not a valid kuberc: {error}") from None
    words = [
        f"--{option.name}={option.default}"
        for preference in preferences[:1]
        for each in (*preference.defaults, *preference.overrides)
        if each.command.strip() == line.subcommand
        for option in (*each.options, *each.flags)
        if not line.has(f"--{option.name}")
    ]
    try:
        defaults = read_command_line(GRAMMAR, [line.typed, line.subcommand, *words])
    except KdoctorError as error:
        raise KdoctorError(f"{path} gives the command a default: {error}") from None
    return replace(line, given=(*defaults.given, *line.given))
