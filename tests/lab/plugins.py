"""Plugins that are a few lines of source."""

from pathlib import Path

PRELUDE = """\
import itertools, sys
from kdoctor import *
REF = ObjectRef("", "ConfigMap", "default", "a")
def check(**given):
    return Check(**{"name": "odd", "summary": "Odd.", "codes": {}, "run": lambda _: [], **given})
def finding(**given):
    return Finding(**{"code": "odd", "severity": "info", "object": REF, "message": "Odd.", **given})
def returning(result):
    return check(run=lambda _: [result])
"""


def plugin(source, name="odd"):
    """The environment in which a plugin with this source is installed."""
    record = Path("site/odd-1.dist-info")
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: odd\nVersion: 1\n")
    (record / "entry_points.txt").write_text(f"[kdoctor.checks]\n{name} = odd_plugin:CHECK\n")
    Path("site/odd_plugin.py").write_text(PRELUDE + source)
    return {"PYTHONPATH": str(Path("site").absolute())}
