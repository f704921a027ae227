"""Reads a label selector as kubectl's -l takes it."""

import re

from kdoctor.model.errors import KdoctorError
from kdoctor.model.shapes import LabelSelector, Requirement

_KEY = r"\s*([\w./-]+)\s*"
_VALUE = r"\s*[\w.-]*\s*"
_OPERATORS = {"=": "In", "==": "In", "!=": "NotIn", "in": "In", "notin": "NotIn"}


def parse_selector(text: str) -> LabelSelector:
    terms = re.split(r",(?![^(]*\))", text) if text.strip() else []
    return LabelSelector(match_expressions=tuple(map(_requirement, terms)))


def _requirement(term: str) -> Requirement:
    if found := re.fullmatch(rf"\s*(!?){_KEY}", term):
        return Requirement(found[2], "DoesNotExist" if found[1] else "Exists")
    found = re.fullmatch(rf"{_KEY}(==?|!=)({_VALUE})", term) or re.fullmatch(
        rf"{_KEY}\s(in|notin)\s*\(({_VALUE}(?:,{_VALUE})*)\)\s*", term
    )
    if not found:
        raise KdoctorError("-l is not a selector of the forms a=b, a!=b, a, !a and `a in (b,c)`.")
    return Requirement(found[1], _OPERATORS[found[2]], tuple(map(str.strip, found[3].split(","))))
