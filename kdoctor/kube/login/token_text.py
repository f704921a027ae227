"""Change a user's auth-provider settings in the text of a kubeconfig, and nothing else in it."""

import json
from typing import Any

import yaml

from kdoctor.kube.login.kubeconfig import KubeconfigYaml

_BOM = "\ufeff"


def provider_config(text: str, user: str) -> dict[str, Any]:
    """Raises ValueError if the text does not have it."""
    return _config_in(_parse(text), user)


def with_settings(text: str, user: str, settings: dict[str, str]) -> str:
    """YAML stays YAML, with its comments, and JSON stays JSON. Raises ValueError."""
    expected = _parse(text)
    _config_in(expected, user).update(settings)
    edited = text.removeprefix(_BOM)
    try:
        for key, value in settings.items():
            edited = _with_setting(edited, user, key, value)
    except (KeyError, StopIteration, yaml.YAMLError):  # as where a merge key brings them in
        raise ValueError from None
    if _parse(edited) != expected:
        raise ValueError
    return _BOM + edited if text.startswith(_BOM) else edited


def _parse(text: str) -> Any:
    try:
        return next(yaml.load_all(text, KubeconfigYaml), None)
    except yaml.YAMLError:  # its message quotes the file
        raise ValueError from None


def _config_in(document: Any, user: str) -> dict[str, Any]:
    try:
        (entry,) = (each for each in document["users"] if each.get("name", "") == user)
        config = entry["user"]["auth-provider"]["config"]
    except (AttributeError, KeyError, TypeError):
        raise ValueError from None
    if not isinstance(config, dict):
        raise ValueError
    return config


def _with_setting(text: str, user: str, key: str, value: str) -> str:
    users = _fields(next(yaml.compose_all(text, KubeconfigYaml)))["users"].value
    entry = next(each for each in map(_fields, users) if each["name"].value == user)
    config = _fields(_fields(entry["user"])["auth-provider"])["config"]
    if "<<" in _fields(config):  # kubectl lets a merge overrule the keys before it
        raise ValueError
    if old := _fields(config).get(key):
        start = old.start_mark.index
        end = start + len(text[start : old.end_mark.index].rstrip())  # `|` takes in a line break
        space = " " if start == end else ""
        return f"{text[:start]}{space}{json.dumps(value)}{text[end:]}"
    first = config.value[0][0].start_mark
    if config.flow_style:
        line = f'"{key}": {json.dumps(value)}, '
    else:
        newline = "\r\n" if "\r\n" in text else "\n"
        line = f"{key}: {json.dumps(value)}{newline}{' ' * first.column}"
    return text[: first.index] + line + text[first.index :]


def _fields(mapping: Any) -> dict[str, Any]:
    return {key.value: value for key, value in mapping.value}
