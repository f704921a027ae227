"""Draw the README's picture from what the demo prints on a terminal: `make picture`."""

import io
import os
import tempfile

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from tests.conftest import ROOT, Cli, exit_code

PICTURE = ROOT / "docs" / "check.svg"
DEMO = ("check", "--snapshot", ROOT / "examples" / "incidents.json")
# Rich's own template would load a font from the web.
_SVG = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
text {{ font: {char_height}px Menlo, Consolas, "DejaVu Sans Mono", monospace; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{matrix}</g>
</svg>
"""


def draw():
    with tempfile.TemporaryDirectory() as home:
        terminal = Cli({"PATH": os.defpath, "HOME": home}).at_terminal(*DEMO)
        assert exit_code(terminal) == 1
    console = Console(record=True, width=80, file=io.StringIO())
    console.print(Text.from_ansi("$ kdoctor check\n" + terminal.before.replace("\r", "").rstrip()))
    return console.export_svg(title="", theme=MONOKAI, code_format=_SVG, unique_id="t")


if __name__ == "__main__":
    PICTURE.write_text(draw(), encoding="utf-8")
