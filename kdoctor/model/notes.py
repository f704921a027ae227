"""The notes of a fix may hold numbered commands, and headings between them."""

import re

_STEP = re.compile(r"R?\d+\. ")
_RULE = "==="


def step_number(note: str) -> str:
    """Such as `2. ` or `R2. `. Empty if the note is no step."""
    found = _STEP.match(note)
    return found[0] if found else ""


def heading(text: str) -> str:
    """It stands out in a log too, where there is no colour."""
    return f"{_RULE} {text} {_RULE}"


def is_heading(note: str) -> bool:
    return note.startswith(_RULE)
