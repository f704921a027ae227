"""Write the pages that come from the code: `make docs`."""

from pathlib import Path

from kdoctor.checks import BUILT_IN
from kdoctor.render.document import as_json, schema
from kdoctor.render.explanation import reference_page

REFERENCE = Path(__file__).parents[2] / "docs" / "reference"


def pages():
    """Each page's text, by its absolute path."""
    return {
        REFERENCE / "checks.md": reference_page(BUILT_IN),
        REFERENCE / "report.schema.json": as_json(schema()),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
