"""The one place where text that is quoted from a cluster loses its secrets."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache

from kdoctor.model.secret_values import SHORTEST, SecretValues, spellings

REDACTED = "<redacted>"

_known: ContextVar[tuple[SecretValues, ...]] = ContextVar("known secrets", default=())

_STRING = r'"(?:[^"\\]|\\.)*"'
_BAD_VALUE = r"(?:Invalid value|Unsupported value|Duplicate value|Not found|Too long|Too many)"
_QUOTED_VALUE = re.compile(rf"{_BAD_VALUE}: ({_STRING})")
_JSON_TYPES = {"", "array", "boolean", "integer", "null", "number", "object", "string"}
_DUMPS = [
    (
        re.compile(
            rf'({_BAD_VALUE}: )(?=[&*\w.\[\]]* ?\{{|\[["\[])(?:{_STRING}|[^"]|"(?=[^"]*$))*?'
            r'(?:[}\]](?=: |, [^\s"]+: |\]?$)|$)'
        ),
        r"\1{...}",
    ),
    (re.compile(r"(, got )&.*"), r"\1another type"),
    (re.compile(r"(?s), error found in #\d+ byte of .*"), ""),  # raw slices, up to Kubernetes 1.22
]
_DIFF = re.compile(r"(?s)\n(@@ -|[^\S\n]+&?core\.\w+\{).*")  # of the old and new spec
_CHANGED_FIELD = re.compile(r'(?m)^[-+]\s+"?([A-Z][A-Za-z]*[a-z][A-Za-z]*)"?:')

# What Kubernetes says in its own words. Checks read it, so a variable whose value happens to be
# "webhook", or the name of a Service, must not blank it out.
_OWN_WORDS = re.compile(
    "|".join(
        [
            r'(?:failed calling|admission) webhook "[\w.-]+"(?: denied the request)?',
            r"failed to call webhook|conversion webhook for|does not support dry run",
            r"ValidatingAdmissionPolicy '[\w.-]+'(?: with binding '[\w.-]+' denied request)?",
            r'https://[\w-]+\.[\w-]+\.svc\b|service "[\w-]+" not found|: 404$',
            r'is forbidden: User "[^"]*" cannot |attempting to grant RBAC|requires all verbs',
            r"the server rejected our request due to an error in our request",
            r"failed to create typed patch object|failed to convert new object",
            r'Apply failed with \d+ conflicts?|conflicts? with "[^"]*"',
            r"context deadline exceeded|Client\.Timeout|i/o timeout|connection refused",
            r"no endpoints available|x509: certificate|failed to verify certificate",
            rf"(?<![\w.\[\]])[\w.\[\]]+: (?:{_BAD_VALUE}|Required value|Forbidden)|is immutable",
            rf"supported values: {_STRING}(?:, {_STRING})*",
        ]
    )
)
_NAMED = re.compile(
    r'[\w.]{1,99} (?:"|with name )([^"\s]+)'
    r'(?:" (?:not found|is invalid|is forbidden|already exists)| was found)'
)

_PASSWORD = r"pass(?:word|wd|phrase)|pwd"
_KEY = (
    rf"(?:{_PASSWORD}|(?:client[_-]?)?secret|token|authorization|credentials?|signature"
    r"|(?:api|access|account|secret|private)[_ -]?key)"
)
_VALUE = rf"""(?:{_STRING}|\\".*?\\"|'[^']*'|[^\s,;&"']+)"""
_WORD = r"""[^\s,;"']{5,500}[^\s,;:"']"""
# In each, the group is what stays, and the rest of the match is a credential.
_CREDENTIALS = [
    re.compile(pattern)
    for pattern in (
        r"(?s)()-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|$)",
        r'(://)(?:[^\s/:@]*:(?!\d+[/?"])\S{0,500}|[^\s/"]+)(?=@)',
        r"(:)[^\s:]{1,500}(?=@(?:tcp|unix)\()",  # the MySQL driver's addresses have no scheme
        r"(?i)(authorization\\?\"?[:=] ?\[?\\?\"?(?:bearer|basic|token) )[\w.~+/=-]+",
        r"(\b(?i:bearer|basic) )(?![A-Z]?[a-z-]{1,15}\b(?![=+/]|\.\w))[\w.~+/=-]{6,}",
        r"()(?<![\w-])eyJ[\w-]{6,}\.[\w-]+\.[\w.-]*",  # a JSON Web Token
        r"()\b(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k_(?:live|test)_|hv[sb]\.|dop_v1_"
        r"|ya29\.|AIza|npm_|pypi-Ag|sk-(?:ant-|proj-|(?=\w{20}))|AGE-SECRET-KEY-)[\w.-]{15,}\w",
        r"()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
        rf"""(?i)({_KEY}(?: ?= ?|\\?["']: ?(?=\\?["'])|:(?=")))(?!=){_VALUE}""",
        rf"(?i)(--[\w-]{{0,30}}(?:{_PASSWORD}|token) )(?=\S*\d){_VALUE}",
        r'(?i)((?:token|api[_ -]?key) )"(?=[^\s"]*\d)[^\s"]{6,}"(?! (?:not found|is invalid:))',
        # After a colon there is more often the next part of an error than a value.
        rf"""(?i)((?:{_PASSWORD})(?:: ?| (?=")))(?:{_STRING}|{_WORD}(?=[,;"'\n]|$))""",
        rf"(?i)((?:{_PASSWORD}):|(?!secret){_KEY}: )(?=[^\s,;]{{0,500}}\d){_WORD}(?![^\s,;\"'])",
    )
]
# Any part of a path or a query may be a token, as in the URL of a chat's webhook.
_URL_PATH = re.compile(
    r"""(://[^\s/?#"]*)(?!/apis/[\w.-]+/v\d\w*(?:[:,]?\s|"|$))[/?#][^\s"]*[^\s"'\\.,:;)\]]"""
)


@contextmanager
def hiding(secrets: SecretValues) -> Iterator[None]:
    """Whatever this thread redacts meanwhile loses these values too."""
    token = _known.set((*_known.get(), secrets))
    try:
        yield
    finally:
        _known.reset(token)


def redact(text: str) -> str:
    """Without credentials, dumped objects, rejected strings, or the values that are `hiding`."""
    return _redact(text, _known.get())


def is_known_name(word: str) -> bool:
    """Whether the objects that are `hiding` have it as a name."""
    return any(word in each.names for each in _known.get())


def without_values(text: str) -> str:
    """Without what the server has copied from the request: objects, diffs and rejected strings."""
    return _QUOTED_VALUE.sub(lambda found: found[0].replace(found[1], '""'), _without_dumps(text))


def _without_dumps(text: str) -> str:
    text = _DIFF.sub(_changed_fields, text)
    for pattern, replacement in _DUMPS:
        text = pattern.sub(replacement, text)
    return text


@lru_cache(maxsize=1024)  # the conditions of many objects say the same
def _redact(text: str, known: tuple[SecretValues, ...]) -> str:
    text = _without_dumps(text)
    text = _blank_out(text, _secret_spans(text, known))
    for pattern in _CREDENTIALS:
        text = pattern.sub(rf"\1{REDACTED}", text)
    return _URL_PATH.sub(r"\1/...", text)


def _changed_fields(diff: re.Match[str]) -> str:
    names = dict.fromkeys(name[0].lower() + name[1:] for name in _CHANGED_FIELD.findall(diff[0]))
    return f" (changed: {', '.join(names)})" if names else ""


def _secret_spans(text: str, known: tuple[SecretValues, ...]) -> list[tuple[int, int]]:
    def is_name(word: str) -> bool:
        return any(word in each.names for each in known)

    values = {value for each in known for value in each.spellings if value in text}
    # Any field may have been filled from a Helm value. The message still gives its path.
    for quoted in _QUOTED_VALUE.findall(text):
        if (value := quoted[1:-1]) not in _JSON_TYPES and not is_name(value):
            values |= {quoted, *(spellings(value) if len(value) >= SHORTEST else ())}
    if not values:
        return []
    kept = [match.span() for match in _OWN_WORDS.finditer(text)]
    kept += [match.span() for match in _NAMED.finditer(text) if is_name(match[1])]
    return [
        (start, end)
        for value in values
        for start, end in _occurrences(value, text)
        if not any(first <= start and end <= last for first, last in kept)
    ]


def _occurrences(value: str, text: str) -> Iterator[tuple[int, int]]:
    literal = re.escape(value)
    pattern = literal if len(value) >= SHORTEST else rf"(?<!\w){literal}(?!\w)"
    return (match.span() for match in re.finditer(pattern, text))


def _blank_out(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Values may overlap, and no end of one must be left standing."""
    parts: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start >= done:
            parts += text[done:start], REDACTED
        done = max(done, end)
    return "".join(parts) + text[done:]
