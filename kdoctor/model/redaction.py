"""The one place where text that is quoted from a cluster loses its secrets."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache

from kdoctor.model.credentials import Span, credential_spans
from kdoctor.model.secret_values import SHORTEST, SecretValues, Spellings

REDACTED = "<redacted>"

_known: ContextVar[tuple[SecretValues, ...]] = ContextVar("known secrets", default=())

_STRING = r'"(?:[^"\\]|\\[\s\S]?)*(?:"|\Z)'  # a message may be cut off
_BAD_VALUE = r"(?:Invalid value|Unsupported value|Duplicate value|Not found|Too long|Too many)"
_QUOTED_VALUE = re.compile(rf"{_BAD_VALUE}: ({_STRING})")
_JSON_TYPES = {"", "array", "boolean", "integer", "null", "number", "object", "string"}
_DUMPS = [
    (
        re.compile(
            rf'({_BAD_VALUE}: )(?=[&*\w.\[\]]* ?\{{|\[["\[])(?:{_STRING}|[^"])*?'
            r'(?:[}\]](?=: |, [^\s"]+: |\]?$)|$)'
        ),
        r"\1{...}",
    ),
    (re.compile(r"(, got )&.*"), r"\1another type"),
    (re.compile(r"(?s), error found in #\d+ byte of .*"), ""),  # raw slices, up to Kubernetes 1.22
]
_DIFF = re.compile(r"(?s)\n(@@ -|[^\S\n]+&?core\.\w+\{).*")  # of the old and new spec
_CHANGED_FIELD = re.compile(r'(?m)^[-+][^\S\n]+"?([A-Z]+[a-z][A-Za-z]*)"?:')

# Kubernetes' own words, without which a refusal is hard to read. They stay even where a variable's
# value is "webhook", or the name of a Service.
_OWN_WORDS = re.compile(
    "|".join(
        [
            r'(?:failed calling|admission) webhook "[\w.-]+"(?: denied the request)?',
            r"ValidatingAdmissionPolicy '[\w.-]+'(?: with binding '[\w.-]+' denied request)?",
            r"failed to call webhook|https://[\w-]+\.[\w-]+\.svc\b",
            r'(?:[a-z\d.-]{1,253} is forbidden: )?User "system:serviceaccount:[a-z\d:.-]+" cannot '
            r'[a-z]+ resource "[a-z\d/]+" in API group "[a-z\d.-]*"'
            r'(?: in the namespace "[a-z\d-]+")?',
            r'no matches for kind "\w+" in (?:version|group) "[a-z\d./-]+"',
            r"context deadline exceeded|request did not complete|x509: certificate",
            rf"(?<![\w.\[\]])(?:spec|metadata)\.[\w.\[\]]+: (?:{_BAD_VALUE}|Required value)",
            rf"supported values: {_STRING}(?:, {_STRING})*",
        ]
    )
)
_NAMED = re.compile(
    r'(?<![\w.])[\w.]+ (?:"|with name )([^"\s]+)'
    r'(?:" (?:not found|is invalid|is forbidden|already exists)| was found)'
)

# Any part of a path or a query may be a token, as in the URL of a chat's webhook.
# That of a Kubernetes API stays as far as the type.
_API_PATH = r"/apis/[\w.-]+/v\d\w*(?:(?:/namespaces/[a-z\d-]{1,63})?/[a-z]{1,63}s)?"
_REQUEST = r"\b[A-Z]{3,7} (?=/\S* HTTP/\d)"  # as a proxy logs that of a client
_URL_PATH = re.compile(
    rf"""((?:://[^\s/?#"]*|{_REQUEST})(?:{_API_PATH}(?=[/?#]|[.:,')]*(?:\s|"|$)))?)"""
    r"""([/?#][^\s"]*[^\s"'\\.,:;)\]])?"""
)


@contextmanager
def hiding(secrets: SecretValues) -> Iterator[None]:
    """Whatever this thread redacts meanwhile loses these values too."""
    token = _known.set((*_known.get(), secrets))
    try:
        yield
    finally:
        _known.reset(token)


@contextmanager
def hiding_no_values() -> Iterator[None]:
    """Meanwhile, text loses only credentials of a known form."""
    token = _known.set(())
    try:
        yield
    finally:
        _known.reset(token)


def redact(text: str) -> str:
    """Without credentials, dumped objects, rejected strings, or the values that are `hiding`."""
    return _redact(text, _known.get()) if text else text


def is_known_name(word: str) -> bool:
    """Whether the objects that are `hiding` have it as a name."""
    return any(word in each.names for each in _known.get())


def hidden_variables(text: str, redacted: str) -> tuple[str, ...]:
    """The variables whose values a text has lost. Any value may be a secret, but no name is."""
    variables = (pair for each in _known.get() for pair in each.variables)
    return tuple(
        {name: None for name, value in variables if value in text and value not in redacted}
    )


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
    text = blank_out(text, [*_secret_spans(text, known), *credential_spans(text)])
    return _URL_PATH.sub(lambda url: f"{url[1]}/..." if url[2] else url[1], text)


def _changed_fields(diff: re.Match[str]) -> str:
    names = dict.fromkeys(name[0].lower() + name[1:] for name in _CHANGED_FIELD.findall(diff[0]))
    return f" (changed: {', '.join(names)})" if names else ""


def _secret_spans(text: str, known: tuple[SecretValues, ...]) -> list[Span]:
    def is_name(word: str) -> bool:
        return any(word in each.names for each in known)

    # Any field may have been filled from a Helm value. The message still gives its path.
    rejected = {
        found.span(1): value
        for found in _QUOTED_VALUE.finditer(text)
        if (value := found[1][1:-1]) not in _JSON_TYPES and not is_name(value)
    }
    echoes = Spellings(each if len(each) >= SHORTEST else f'"{each}"' for each in rejected.values())
    spans = [span for each in (echoes, *(k.spellings for k in known)) for span in each.find(text)]
    if not spans:
        return list(rejected)
    # A controller's variable may hold the namespace or the API group of the object at hand.
    names = {value for each in known for _, value in each.variables if is_name(value)}
    spans = [(start, end) for start, end in spans if text[start:end] not in names]
    is_kept = bytearray(len(text))
    named = (found for found in _NAMED.finditer(text) if is_name(found[1]))
    for found in (*_OWN_WORDS.finditer(text), *named):
        is_kept[found.start() : found.end()] = b"\1" * len(found[0])
    return [*rejected, *(span for span in spans if is_kept.find(0, *span) >= 0)]


def blank_out(text: str, spans: Iterable[Span]) -> str:
    """Values may overlap, and no end of one must be left standing."""
    parts: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start >= done:
            parts += text[done:start], REDACTED
        done = max(done, end)
    return "".join(parts) + text[done:]
