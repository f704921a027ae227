"""Write the pages that come from the code: `make docs`."""

from pathlib import Path

import msgspec

from kdoctor.checks import BUILT_IN
from kdoctor.output.document import Report, as_json

REFERENCE = Path(__file__).parents[2] / "docs" / "reference"
SCHEMA = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Report)}


def checks_page():
    lines = ["# Checks", ""]
    lines += ["`kdoctor explain CODE` says what a code means, and how to fix it by hand."]
    lines += ["`make docs` generates this page."]
    for check in BUILT_IN:
        lines += ["", f"## {check.name}", "", check.summary, ""]
        lines += [", ".join(f"`{name}`" for name in check.codes)]
    return "\n".join(lines) + "\n"


def pages():
    """Each page's text, by its absolute path."""
    return {
        REFERENCE / "checks.md": checks_page(),
        REFERENCE / "report.schema.json": as_json(SCHEMA),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
