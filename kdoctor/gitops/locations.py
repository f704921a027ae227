"""Finds the line in the checkout that the author has changed to bring something about."""

import os
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache
from typing import NamedTuple

from kdoctor.gitops.survey import Survey
from kdoctor.model.manifest import Manifest
from kdoctor.model.refs import Location, ObjectRef

_LONGEST = 20_000  # lines; beyond that, only the first difference is looked for


class _Edit(NamedTuple):
    place: Location
    text: str  # of the line, and of those that it replaces


class Locator:
    def __init__(self, survey: Survey) -> None:
        self._survey, self._files = survey, survey.new.catalog.tree.files
        self._edits = cache(self._edits_of)

    def of(
        self, ref: ObjectRef, manifest: Manifest | None, is_changed: bool, name: str
    ) -> Location | None:
        """For an installation, or for one of its objects. `name` is what to look for."""
        own = [manifest.location] if manifest and manifest.location.file in self._files else []
        changed = [*filter(None, map(self._within_its_document, own))]
        is_chart = bool(manifest and manifest.location.template)
        causes = self._causes(ref, manifest.name if manifest else name, set())
        recipe = self._survey.new.recipes.get(ref)
        defined = [recipe.definition.location] if recipe else []
        elsewhere = [next(causes, None)] if is_changed or is_chart or not own else []
        for each in (*changed, *elsewhere, *own, *defined):
            if each and each.file in self._files:
                return Location(
                    os.path.relpath(self._survey.shop.checkout.folder / each.file), each.line
                )
        return None

    def _causes(self, ref: ObjectRef, name: str, seen: set[ObjectRef]) -> Iterator[Location]:
        survey = self._survey
        if ref in seen or not survey.old:
            return
        seen.add(ref)
        recipes = [each for side in (survey.new, survey.old) if (each := side.recipes.get(ref))]
        inputs = [e for r in recipes for e in (r.ref, *r.found) if self._differs(e)]
        for manifest in filter(None, map(survey.new.catalog.objects.get, inputs)):
            yield from filter(None, [self._within_its_document(manifest.location)])
        paths = {file.origin for each in recipes for file in each.files}
        paths &= survey.changed_files & self._files.keys()
        edits = (edit for path in sorted(paths) for edit in self._edits(path))
        for edit in sorted(edits, key=lambda each: self._distance(each, name)):
            yield edit.place
        for used in inputs:
            if maker := survey.new.catalog.makers.get(used) or survey.old.catalog.makers.get(used):
                yield from self._causes(maker, used.name, seen)

    def _distance(self, edit: _Edit, name: str) -> tuple[bool, bool]:
        """What is deleted is named only in the lines that are gone."""
        return name not in edit.text, name not in self._files[edit.place.file].text

    def _differs(self, ref: ObjectRef) -> bool:
        assert self._survey.old
        was, now = (side.catalog.objects.get(ref) for side in (self._survey.old, self._survey.new))
        return (was and was.body) != (now and now.body)

    def _within_its_document(self, place: Location) -> Location | None:
        if place.file not in self._survey.changed_files or place.file not in self._files:
            return None
        lines = self._files[place.file].text.split("\n")
        ends = (n for n in range(place.line, len(lines)) if lines[n].startswith("---"))
        end = len(lines) if place.template else next(ends, len(lines)) + 1
        places = (each.place for each in self._edits(place.file))
        return next((each for each in places if place.line <= each.line <= end), None)

    def _edits_of(self, path: str) -> list[_Edit]:
        """Where lines were only deleted, the one before them. Comments come last."""
        assert self._survey.old
        before = self._survey.old.catalog.tree.files.get(path)
        old, new = before.text.splitlines() if before else [], self._files[path].text.splitlines()
        if len(old) + len(new) > _LONGEST:
            pairs = enumerate(zip(old, new, strict=False), 1)
            line = next((n for n, (was, now) in pairs if was != now), max(len(new), 1))
            return [_Edit(Location(path, line), "")]
        found = [
            (
                line,
                "".join(new[line - 1 : line]),
                "\n".join(old[start:end]) if line <= first + 1 else "",
            )
            for how, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes()
            if how != "equal"
            for line in range(first + 1, last + 1) or [max(first, 1)]
        ]
        found.sort(key=lambda each: each[1].strip()[:1] in ("", "#") or each[1] == "---")
        return [_Edit(Location(path, line), f"{now}\n{was}") for line, now, was in found]
