import re

import pytest
import typer

from kdoctor.cli import app


@pytest.mark.parametrize("command", typer.main.get_command(app).commands)
def test_help_has_examples_fits_and_shows_no_python_types(offline, command):
    text = offline(command, "--help", COLUMNS="80").out
    assert re.search(rf"Examples:\n +kdoctor {command}", text)
    assert max(map(len, text.splitlines())) <= 80
    assert not re.search(r"<(str|int|path|float)>|\b(TEXT|INTEGER|None)\b", text)
