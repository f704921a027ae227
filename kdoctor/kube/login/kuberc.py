"""The user's policy for exec plugins, which kubectl keeps in its preferences file, kuberc."""

from pathlib import Path
from shutil import which
from typing import Literal

import msgspec

from kdoctor.files.kuberc import read_kuberc


class _Entry(msgspec.Struct):
    command: str = ""
    name: str = ""  # the older spelling


class _Preference(msgspec.Struct):
    policy: Literal["", "AllowAll", "DenyAll", "Allowlist"] = msgspec.field(
        default="", name="credentialPluginPolicy"
    )
    allowlist: list[_Entry] | None = msgspec.field(default=None, name="credentialPluginAllowlist")

    def __post_init__(self) -> None:
        if (self.policy == "Allowlist") != (self.allowlist is not None):
            raise ValueError("credentialPluginAllowlist and the policy Allowlist need each other")

    def allows(self, command: str) -> bool:
        if self.allowlist is None:
            return self.policy != "DenyAll"
        listed = (each.command or each.name for each in self.allowlist)
        return (which(command) or command) in (which(each) or each for each in listed)


def forbidding_file(command: str) -> Path | None:
    """The kuberc, if it forbids this plugin."""
    path, preferences = read_kuberc(_Preference)
    return None if all(each.allows(command) for each in preferences) else path
