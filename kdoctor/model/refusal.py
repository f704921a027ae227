"""What the server said to a request that it refused: the one place that reads its prose.

A message is classified before it is redacted, since a secret value may be any of its words.
Everything else decides by the `Refusal`, and only quotes the message.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr, replace

from kdoctor.model.redaction import is_known_name, redact, without_values

Outcome = Literal["accepted", "refused", "forbidden", "untested"]
Actor = Literal[
    "server",  # by its own rules
    "webhook",  # an admission webhook answered, and said no
    "failed-call",  # an admission webhook gave no usable answer
    "policy",
    "converter",  # a conversion webhook
]
Fault = Literal[
    "allocated",
    "backend-404",  # from an aggregated API, as its APIService's condition tells
    "bad-certificate",
    "bad-expression",  # of a policy: it does not compile, or fails on the object
    "bad-managed-fields",
    "bad-patch",  # a mutating webhook's patch did not fit; the server does not say whose
    "budget",
    "conflict",  # with another field manager
    "exclusive-fields",
    "exists",
    "failed-test",  # of a JSON patch
    "immutable",
    "initializing",
    "invalid",
    "misconfigured",  # a policy, or its binding
    "modified",  # since the resourceVersion that was sent
    "no-answer",
    "no-dry-run",
    "no-listener",  # the connection was refused
    "no-params",
    "no-right",
    "no-tls",  # the backend speaks plain HTTP
    "no-version",  # an update must carry a resourceVersion
    "not-found",
    "other-network",  # a Service's address or IP family does not suit the cluster's ranges
    "overran",  # the server itself ran out of time; it does not say on what
    "pod-security",
    "quota",
    "required",
    "timed-out",  # a call to a webhook did
    "unchangeable",  # any wording of it, where "immutable" is what makes a tool recreate
    "unfit",  # a verdict on the request, although its status is 500
    "unknown-field",
]

# The first match counts: a denial may quote anything.
_ACTOR = re.compile(
    r'admission webhook "(?P<webhook>[^"\s]+)" (?:(?P<denied>denied)|attempted)'
    r'|failed calling webhook "(?P<called>[^"\s]+)"'
    r"|ValidatingAdmissionPolicy '(?P<policy>[\w.-]+)'(?: with binding '(?P<binding>[\w.-]+)')?"
    r"|conversion webhook for"
)
_IMMUTABLE = (
    r"is immutable|may not change once set|cannot change roleRef|updates to .{0,500} forbidden"
    r"|pod updates may not change|can not be less than (previous|status)"
)
_OF_A_CALL: dict[Fault, str] = {
    "timed-out": r"deadline exceeded|(handshake|i/o) timeout|Timeout exceeded",
    "bad-certificate": r"x509:|tls:",
    "no-listener": r"connection refused",
    "no-tls": r"does not look like a TLS handshake|gave HTTP response to HTTPS client",
}
# A pattern is searched for in the message without its quoted strings, which may be values.
_WORDS: dict[Actor, dict[Fault, str]] = {
    "server": {
        # Of an aggregated API.
        **{fault: words for fault, words in _OF_A_CALL.items() if fault != "timed-out"},
        "allocated": r"already allocated",
        "backend-404": r": 404$",
        "bad-managed-fields": r"invalid group/version",
        "bad-patch": r"^Internal error occurred: ((jsonpatch )?\w+ operation does not apply"
        r"|error in \w+ for path|Unexpected kind: |[Tt]esting value .* failed"
        r"|json: cannot unmarshal |v\d\w*\.\w+\.)",
        "budget": r"(?i)disruption ?budget",
        "conflict": r"Apply failed with",
        "exclusive-fields": r"may not be specified when",
        "exists": r"already exists",
        "failed-test": r"the server rejected our request due to an error in our request",
        "immutable": _IMMUTABLE,
        "initializing": r"storage is \(re\)initializing",
        "invalid": r" is invalid: ",
        "modified": r"has been modified",
        "no-dry-run": r"does not support dry run",
        "no-right": r'is forbidden: User "" cannot |attempting to grant RBAC|requires all verbs',
        "no-version": r"resourceVersion",
        "not-found": r"not found",
        "other-network": r"(?i)failed to allocated? ip|not in the valid range|not configured",
        "overran": r"request did not complete within",
        "pod-security": r"PodSecurity",
        "quota": r"(exceeded|failed) quota",
        "required": r"Required value|is missing",
        "unchangeable": r"(?i)may not change|immutable|may not be (changed|updated)"
        r"|updates to .{0,500} forbidden",
        "unfit": r"webhook|typed (patch|live) object|failed to convert new object"
        r"|invalid group/version",
        "unknown-field": r"unknown field|field not declared|would be dropped",
    },
    "webhook": {"immutable": _IMMUTABLE},
    "policy": {
        "immutable": _IMMUTABLE,
        "bad-expression": r"resulted in error: |denied request: compilation error",
        "no-params": r"no params found",
        "misconfigured": r"failed to configure (binding|policy)",
    },
    "failed-call": _OF_A_CALL,
    "converter": {
        **_OF_A_CALL,
        "initializing": r"storage is \(re\)initializing",
        "no-answer": r'failed: (Post "|the server |an error on'
        r"|.{0,1000}(deadline|x509|tls:|EOF|response))",
    },
}
_ONLY_WITH_STATUS: dict[Fault, int] = {
    "bad-patch": 500,
    "conflict": 409,
    "exists": 409,
    "failed-test": 422,
    "no-right": 403,
    "overran": 504,
}
_BY_REASON: dict[str, Fault] = {
    "AlreadyExists": "exists",
    "DisruptionBudget": "budget",
    "FieldManagerConflict": "conflict",
    "FieldValueRequired": "required",
}

_STRING = re.compile(r'"(?:[^"\\]|\\.)*(?:"|\\?$)', re.DOTALL)
_CALL_FAILURE = re.compile(
    r"x509: [\w .,:*-]{1,200}|tls: (?!failed to verify)[\w ]{1,60}|context deadline exceeded"
    r"|(TLS handshake|i/o) timeout|Client.Timeout exceeded|connection (refused|reset by peer)"
    r"|no route to host|no such host|no endpoints available|Address is not allowed|\bEOF\b"
    r"|server gave HTTP response to HTTPS client|No agent available|an error on the server"
    r"|the server (could not find the requested resource|is currently unable to handle the request)"
)
_HOST = re.compile(r'Post "?https://([^/:"?\s]+)')
_PROBLEM = (
    r"Invalid value|Unsupported value|Required value|Duplicate value|Forbidden|Too long|Too many"
)
_FIELD_ERROR = re.compile(
    rf"(?<![\w.<>*\]-])([\w.<>*-]+(?:\[[^\]]{{0,320}}\][\w.*-]*){{0,20}}): ({_PROBLEM})"
)
_PLAIN_PATH = re.compile(r"(?:spec|metadata)(?:\.\w+|\[\d+\])*")
_CHANGED = re.compile(r"\(changed: ([\w, ]+)\)")
_MISSING = re.compile(r'(?<![\w.])([\w.]+) (?:"|with name )([^"\s]+)(?:" not found| was found)')
_MANAGER = re.compile(r'conflicts? with "([^"]*)"')
_OWNED_FIELD = re.compile(r"(?:: |- )\.((?:[^\s\[]|\[[^\]]{0,320}\])+)")
_PREAMBLE = re.compile(r"(?s)^(.*denied (the )?request:? ?|.*?conversion webhook for .*? failed: )")
_EXCEEDED = re.compile(r"exceeded quota: \S+, requested: (\S+), used: (\S+), limited: (\S+)")
_AMOUNT = re.compile(r"([^\s,=]{1,320})=([^\s,]{1,40})")
_SUBSCRIPT = re.compile(r"(?<=\[)[^\[\]]+")


class StatusCause(Struct, frozen=True):
    """One of a Status's `details.causes`."""

    reason: str = ""
    message: str = ""
    field: str = ""


class Refusal(Struct, frozen=True, omit_defaults=True):
    """Who refused a request, and why. Snapshots store it, so it holds names and never values."""

    by: Actor = "server"
    faults: tuple[Fault, ...] = ()
    name: str = ""  # of the admission webhook or the policy
    binding: str = ""  # of the policy
    host: str = ""  # to which the call failed
    fields: tuple[tuple[str, str], ...] = ()  # each a path, and its problem: "Invalid value"
    changed: tuple[str, ...] = ()  # the fields that differ, where the server prints a diff
    missing: tuple[tuple[str, str], ...] = ()  # objects that were not found, by type and name
    managers: tuple[str, ...] = ()  # with which an apply conflicts
    owned: tuple[str, ...] = ()  # the fields that those managers own

    def has(self, *faults: Fault) -> bool:
        """Whether it has any of them."""
        return any(each in self.faults for each in faults)

    @property
    def webhook(self) -> str:
        """The admission webhook that said no, or that could not be called."""
        return self.name if self.by in ("webhook", "failed-call") else ""

    def without_secrets(self) -> "Refusal":
        """What a webhook did not find may be a value, and so may the key of an item in a list."""

        def safe(path: str) -> str:
            return _SUBSCRIPT.sub(lambda key: redact(key[0]), path)

        return replace(
            self,
            fields=tuple((safe(path), problem) for path, problem in self.fields),
            missing=tuple(each for each in self.missing if is_known_name(each[1])),
            owned=tuple(map(safe, self.owned)),
        )


def classify(message: str, status: int = 0, causes: Sequence[StatusCause] = ()) -> Refusal:
    """`message` is verbatim. Without `causes`, as in an older snapshot, it says the same."""
    text = without_values(message)
    bare = " ".join(_STRING.sub('""', text).split())
    who = _actor(text)
    faults = {fault for fault, words in _WORDS[who.by].items() if re.search(words, bare)}
    if who.by == "server":
        faults.update(_BY_REASON[each.reason] for each in causes if each.reason in _BY_REASON)
    faults = {each for each in faults if _ONLY_WITH_STATUS.get(each, status) == status}
    fields = tuple(dict.fromkeys(_field_errors(bare, causes)))
    if who.by != "server":  # any word of a webhook's may be a value
        fields = tuple(each for each in fields if _PLAIN_PATH.fullmatch(each[0]))
    changed = _CHANGED.search(bare) if who.by == "server" else None
    is_conflict = "conflict" in faults
    return replace(
        who,
        faults=tuple(sorted(faults)),
        fields=fields,
        changed=tuple(changed[1].split(", ")) if changed else (),
        missing=tuple(dict.fromkeys(_MISSING.findall(text))),
        managers=tuple(dict.fromkeys(_MANAGER.findall(text))) if is_conflict else (),
        owned=tuple(dict.fromkeys(_OWNED_FIELD.findall(text))) if is_conflict else (),
    )


def own_words(message: str) -> str:
    """What a webhook or a policy said, without the server's preamble. It is only for quoting."""
    return _PREAMBLE.sub("", message)


def asked_of_a_quota(message: str) -> dict[str, tuple[str, ...]]:
    """By each resource that would be exceeded: what is requested, what is used, and the limit."""
    found = _EXCEEDED.search(message)
    parts = [dict(_AMOUNT.findall(each)) for each in found.groups()] if found else [{}]
    return {name: tuple(each.get(name, "0") for each in parts) for name in parts[0]}


def how_a_call_failed(message: str) -> str:
    """The words of Go or of the server for that, which are safe to keep. It is only for quoting."""
    found = _CALL_FAILURE.search(_STRING.sub('""', message).partition("failed calling webhook")[2])
    return redact(found[0].strip()) if found else ""


def _actor(text: str) -> Refusal:
    found = _ACTOR.search(text)
    if found is None:
        return Refusal()
    if found["denied"]:
        return Refusal("webhook", name=found["webhook"])
    if name := found["webhook"] or found["called"]:
        host = _HOST.search(text)
        return Refusal("failed-call", name=name, host=host[1] if host else "")
    if found["policy"]:
        return Refusal("policy", name=found["policy"], binding=found["binding"] or "")
    return Refusal("converter")


def _field_errors(bare: str, causes: Sequence[StatusCause]) -> Iterator[tuple[str, str]]:
    for cause in causes:
        if cause.field and (problem := re.match(_PROBLEM, cause.message)):
            yield cause.field, problem[0]
    if not any(cause.field for cause in causes):
        yield from _FIELD_ERROR.findall(bare)


_UNCLASSIFIED = Refusal()


class DryRunResult(Struct, frozen=True, omit_defaults=True):
    """The server's answer to a dry run or a probe."""

    outcome: Outcome
    message: str = ""
    status: int = 0
    warnings: tuple[str, ...] = ()  # about a manifest that the server accepts
    refusal: Refusal = _UNCLASSIFIED
    warned_of: tuple[Refusal, ...] = ()  # one for each warning

    def __post_init__(self) -> None:
        # An older snapshot has only the words, which lost less than they would today.
        if self.status and self.refusal is _UNCLASSIFIED:
            force_setattr(self, "refusal", classify(self.message, self.status))
            force_setattr(self, "message", redact(self.message))
        if len(self.warned_of) != len(self.warnings):
            force_setattr(self, "warned_of", tuple(map(classify, self.warnings)))
            force_setattr(self, "warnings", tuple(map(redact, self.warnings)))

    @property
    def overran(self) -> bool:
        return self.refusal.has("overran")

    @property
    def has_bad_patch(self) -> bool:
        return self.refusal.has("bad-patch")
