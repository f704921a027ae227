"""Traces rendered manifests back to their templates."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from kdoctor.files.text import line_at
from kdoctor.model.manifest import Manifest, PrintedRelease
from kdoctor.model.refs import Location


def located(manifests: list[Manifest], printed: PrintedRelease, chart: Path) -> Iterator[Manifest]:
    """If `chart` is a folder, they point at its files, where a pull request can show them."""
    # A post-renderer may drop the comments that name the templates.
    named = (each.location.template for each in manifests)
    root = next(filter(None, named), printed.name).partition("/")[0]
    seen: Counter[tuple[str, str]] = Counter()
    lines_of_kind = cache(_lines_of_kind)
    for each in manifests:
        template = each.location.template or root
        file, where = chart / template.partition("/")[2], replace(each.location, template=template)
        if (lines := lines_of_kind(file, each.kind)) is not None:
            # A loop or a condition can make this another object of the same kind.
            line = lines[min(seen[template, each.kind], len(lines) - 1)] if lines else 1
            where = Location(str(file), line, template)
            seen[template, each.kind] += 1
        yield replace(each, printed=printed, location=where)


def _lines_of_kind(file: Path, kind: str) -> list[int] | None:
    try:
        text = file.read_text("utf-8", "replace")
    except OSError:
        return None
    found = re.finditer(rf"""\nkind: *["']?{re.escape(kind)}\b""", f"\n{text}")
    return [line_at(text, each.start()) for each in found]
