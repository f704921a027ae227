"""Print a result in the format that was asked for."""

from collections.abc import Callable, Iterable
from typing import Any

from kdoctor.cli.terminal import show, write
from kdoctor.render.document import as_json, as_yaml
from kdoctor.render.lines import Line


def emit(output: str, text: Iterable[Line], data: Callable[[], Any]) -> None:
    if output == "text":
        show(text)
    else:
        write(as_yaml(data()) if output == "yaml" else as_json(data()))
