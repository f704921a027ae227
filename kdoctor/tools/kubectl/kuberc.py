"""The defaults for flags that the user keeps in kubectl's preferences file, kuberc."""

import os
from dataclasses import replace

import msgspec

from kdoctor.files.kuberc import read_kuberc
from kdoctor.model.errors import KdoctorError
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
    path, preferences = read_kuberc(_Preference)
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
