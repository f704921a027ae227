"""The user's policy for exec plugins, which kubectl keeps in its preferences file, kuberc."""

from pathlib import Path
from shutil import which
from typing import Literal

import msgspec
import yaml

from kdoctor.files.kuberc import kuberc_path
from kdoctor.kube.login.kubeconfig import KubeconfigYaml, cannot_read
from kdoctor.model.errors import KdoctorError
from kdoctor.model.shapes import without_nulls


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
    if not (path := kuberc_path()):
        return None
    try:
        documents = without_nulls(list(yaml.load_all(path.read_bytes(), KubeconfigYaml)))
        preferences = [msgspec.convert(each, _Preference) for each in documents]
    except OSError as error:
        raise cannot_read("the kuberc", path, error) from None
    except msgspec.ValidationError as error:
        raise KdoctorError(f"{path} is not a valid kuberc: {error}") from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise KdoctorError(f"the kuberc {path} is not valid YAML") from None
    return None if all(each.allows(command) for each in preferences) else path
