"""Credentials that can be told by their form, or by the word before them.

Every pattern takes linear time: a repetition is bounded, or what it reads is consumed.
"""

import re
from collections.abc import Iterator
from functools import cache
from string import ascii_letters, digits

Span = tuple[int, int]

# Short words count only as whole ones: DB_PW and dbPin, but not "spin".
_WORD_START = r"(?:(?<![a-z])|(?-i:(?<=[a-z])(?=[A-Z])))"
_PASSWORD = (
    r"(?<!by)(?<!com)(?<!over)(?<!multi)pass(?:word|wd|wort|[_-]?phrase|code)?|pwd?"
    rf"|{_WORD_START}(?:psw|pin)"
)
_OTHER_KEY = (
    r"secret|token|authorization|credentials?|signature|cookie|session[_-]?id|secret[_-]?id"
    r"|(?:api|app|access|account|auth|client|encryption|licen[cs]e|master|private|secret|shared"
    r"|signing|subscription)[_ .-]?key|(?-i:(?<=[A-Z0-9])_KEY)"
    rf"|{_WORD_START}(?:auth|creds?|jwt|otp|psk|sig)"
)
_SUFFIX = r"(?:[_-]?(?:hash|value|data|base|b64|base64|string|confirmation|\d{1,2}))?"
# A name may go on, as DB_PASSWORD_PROD does. These last words say that its value is no credential.
_ABOUT_A_KEY = (
    r"file(?:name)?|path|dir|name|namespace|ref|id|uid|arn|url|uri|endpoint|host|port|type|kind"
    r"|mode|method|provider|store|class|policy|version|length|count|ttl|timeout|seconds|expiry"
    r"|expiration|audience|issuer|enabled|required|stdin|error|failed"
)
_NEXT_WORD = rf"(?:[_.-]|(?-i:(?<=[a-z])(?=[A-Z])))(?!key|{_PASSWORD}|{_OTHER_KEY})"
_WORD = r"(?-i:[A-Z\d]{1,20}|[A-Z]?[a-z][a-z\d]{0,20})"
_QUALIFIER = (
    rf"(?<=[dn])s|(?:{_NEXT_WORD}{_WORD}){{0,3}}"
    rf"{_NEXT_WORD}(?!(?:{_ABOUT_A_KEY})s?(?![\w.-])){_WORD}"
)
_KEY = rf"(?:(?P<password>{_PASSWORD})|{_OTHER_KEY}){_SUFFIX}(?P<qualifier>{_QUALIFIER})??"
_ENDS_IN_KEY = rf"(?i){_KEY}$"

# A message may be cut off, so a string also ends with the text.
_STRING = (
    r"""(?:[bBuNE]?(?:"(?:[^"\\]|\\.?)*(?:"|\Z)|'(?:[^'\\]|\\.?|'')*(?:'|\Z))"""
    r"""|\\"(?:\\\\\\"|(?!\\").)*(?:\\"|\Z)|`[^`]*`?"""
    r"|\\{1,2}'(?:\\'\\'|(?!\\').)*(?:\\'|\Z))"
)
_SQL_STRING = rf"(?P<tag>\$\w{{0,30}}\$|''(?=[^\s',;)])).*?(?:(?P=tag)|\Z)|{_STRING}"
# A value may hold any sign. It ends at a space, with the JSON string around it, or where a
# connection string goes on with a setting that is known to be harmless.
_NEXT_SETTING = (
    r"[,;&](?:user(?:name)?|uid|host|server|port|db(?:name)?|database|data|initial|ssl\w{0,20}"
    r"|encrypt|timeout|endpoint\w{0,20}|account(?:name)?|region)(?: \w{1,20})?="
)
_BARE = rf"""(?:(?!(?i:{_NEXT_SETTING})|\\?"(?:,\\?"|[}}\]]|:?\s|$))\S)+"""
_VALUE = re.compile(rf"(?s)(?P<string>{_STRING})|{_BARE}")
_BRACKETED = re.compile(r"(?:\[\]\w{1,10})?(?:\[[^\]\n]{0,4000}\]|\{[^}\n]{0,4000}\})(?!\w)")
_UP_TO_SEMICOLON = re.compile(r"[^;=\n]{1,100}(?=;)")
_UP_TO_NEXT_FIELD = re.compile(r"(?:(?! \w{1,40}:)[^{}\[\]\n]){1,100}(?= \w{1,40}:|[}\]])")
_UP_TO_NEXT_SETTING = re.compile(r"(?: {1,5}[^\s=]{1,100}(?<![:,])){1,8}(?= [a-zA-Z][\w.]{0,40}=)")
_REST_OF_LINE = re.compile(r"[^\n]+")
_PUNCTUATION = re.compile(r"""[,;:)\]}"'\\]{1,4}$""")

_ASSIGNMENT = (
    rf"(?i){_KEY}(?:"
    r"""(?P<equals>\]? {0,20}(?:=>|:=|=(?!=)|%3D)"""
    r"(?:(?<= .) {1,20}|(?<= ..) |[ \t]{1,20}(?![\w.-]{1,40}=[^\s=]))?)"
    r"""|(?P<quoted>\\{0,3}["']\]? ?(?:=>? ?|:(?!\s)"""
    r"""|: {1,20}(?=b?\\{0,3}["'\[]|\d{4}|[^\s{]{1,200}(?:\}|, \\?["']))))"""
    # An environment variable, or a setting in XML: its name, and then its value.
    r"""|(?P<named>\\?["']?,?\s{0,20}\\?["']?value\\?["']?[:=] ?)"""
    r"|(?P<spaced>:[ \t]{1,20})|(?P<tight>:))"
)
_NAME_SIGNS = f"{ascii_letters}{digits}_.-"
_NO_VALUE = re.compile(
    r"(?i)(?:true|false|null|none|<?nil>?|yes|no|\[\]|\{\}|\"\"|''|\\\"\\\")[,;)}\]]*$"
    r"""|&[\w.]+\{|<redacted>[,;:)}\]/>"'\\]*$"""
)
_ERROR_WORD = re.compile(
    r"(?i)(?:denied|empty|eof|error|expired|failed|forbidden|incorrect|invalid|mismatch|missing"
    r"|rejected|required|timeout|unauthorized|unknown|unset|wrong|x509|oauth2"
    r"|\w{1,60}(?:error|exception))\.?"
)
_NAME_OF_AN_OBJECT = re.compile(
    r"""["']?[a-z\d./-]{1,300}["']? (?:not found|is (?:invalid|forb))"""
)
_RANDOM = re.compile(r"[\d!@#$%^*+=~]|[a-z][A-Z].*[a-z][A-Z]")
_NOT_RANDOM = re.compile(r"\d{1,3}$|/[a-z]+/|\w+://")  # a status code, a path, a URL
_END_OF_CLAUSE = re.compile(r"""[,;)}\]"'\n]|\.?$| \w{1,40}(?::\S|=)| [A-Z]\w{1,40}: | \(""")

_FLAG_VALUE = (
    r"(?!-|(?:and|are|argument|cannot|flag|for|in|is|must|not|option|or|requires|to|was|when|with)"
    rf"\b)(?P<value>{_STRING}|\S+)"
)
_PLAIN_KEY = re.sub(r"\?P<\w+>", "?:", _KEY)
# In each, the group `value` is a credential.
_FORMS = (
    r"(?P<value>-----BEGIN [A-Z ]{0,40}PRIVATE KEY.*?(?:-----END [A-Z ]{0,40}-----|$))",
    r"(?<![\w-])(?P<value>eyJ[\w-]{6,}\.[\w-]+\.[\w.-]*)",  # a JSON Web Token
    r"\b(?P<value>(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k_(?:live|test)_|hv[sb]\."
    r"|dop_v1_|ya29\.|AIza|npm_|pypi-Ag|sk-(?:ant-|proj-|(?=\w{20}))|AGE-SECRET-KEY-)"
    r"[\w.-]{15,}\w)",
    r"\b(?P<value>(?:AKIA|ASIA)[A-Z0-9]{16})\b",
    # Addresses: URLs, and those of the drivers for MySQL and Oracle
    r'://(?P<value>[^\s/:@]{0,200}:(?!\d+[/?"])\S{0,500}|[^\s/"]+)(?=@)',
    r":(?P<value>[^\s:]{1,500})(?=@(?:tcp|unix)\()",
    r"(?:jdbc:oracle:\w{1,10}:|sqlplus )\w{1,128}/(?P<value>\S{1,200})(?=@)",
    # Headers
    r"""(?i)authorization\\?["']?[:=] ?\[?\\?["']?(?:bearer|basic|token|apikey|negotiate) """
    r"(?P<value>[\w.~+/=:-]+)",
    r"\b(?i:bearer|basic) (?![A-Z]?[a-z-]{1,15}\b(?![=+/]|\.\w))(?P<value>[\w.~+/=-]{6,})",
    r"(?i)cookie: ?\[?(?P<value>[\w.-]{1,80}=[^\s;\]]*(?:; [\w.-]{1,80}=[^\s;\]]*)*)",
    # SQL
    r"(?i)(?:password|passphrase|identified (?:with \w{1,40} )?(?:by|as)|(?-i:SECRET))"
    r"(?: ?\( ?| for \S{1,200} = |(?:\s|\\[nt]){1,40})"
    r"""(?!["'][\w.-]{1,253}["'] (?:not found|is invalid:|is missing(?! (?!from|in)\w)))"""
    rf"(?P<value>{_SQL_STRING})",
    r"IDENTIFIED\s{1,40}BY\s{1,40}(?!PASSWORD )(?P<value>[^\s;]+)",
    # The configuration of Redis and OpenLDAP
    rf"\b(?:requirepass|masterauth|rootpw|bindpw)[ \t]{{1,20}}{_FLAG_VALUE}",
    # Command lines, also as lists of words; and pairs in Python
    rf"(?<![\w-])--?[\w.-]{{0,40}}?(?i:{_PLAIN_KEY})(?<!secret) {_FLAG_VALUE}",
    rf"(?<![\w-])--(?:client|app|api|shared)-secret {_FLAG_VALUE}",
    rf"""(?:["']--?|\(b?')[\w.-]{{0,40}}?(?i:{_PLAIN_KEY})\\?["'],? ?(?P<value>{_STRING})""",
    rf"\b(?:mysql|mariadb)\w{{0,10}} (?:\S{{1,200}} ){{0,12}}?-p(?P<value>{_STRING}|\S+)",
    r"\b(?:(?:sshpass|login|mongo\w{0,10}) (?:\S{1,200} ){0,12}?-p"
    rf"|redis-cli (?:\S{{1,200}} ){{0,12}}?-a) {_FLAG_VALUE}",
    r"""(?<!\S)(?:-u ?|--user[ =])["']?[^\s:]{1,200}:(?!\d+\b)(?P<value>[^\s"']+)""",
    # XML
    rf"<[\w:.-]{{0,40}}?(?i:{_PLAIN_KEY})(?: [^<>]{{0,200}})?>"
    r"(?P<value><!\[CDATA\[.{0,500}?\]\]>|[^<]+)(?=</)",
    # Sentences
    r"""(?i)(?:token|api[_ -]?key) (?P<value>["'](?=[^\s"']{0,500}\d)[^\s"']{6,}["'])"""
    r"(?! (?:not found|is invalid:))",
    r"(?i)(?:token|api[_ -]?key) (?P<value>(?=[a-z]{0,500}\d)[a-z\d]{20,})",
    r"(?i)password (?:is |was )?(?P<value>(?=[^\s:=]{0,100}\d)(?=\d{0,100}[a-z])[^\s:=/]{5,200}"
    r"(?<![,;.)]))[,;.)]?(?!\S)",
)
# As in user:password@host:5432, which an identity, an image or a Git revision resembles.
_LOGIN = re.compile(
    r"(?<![\w.%+:/@-])(?!git@)"
    r"""(?P<user>[\w.%+-][\w.%+@-]{0,100}|(?!:[\\"'\[{])):(?!//)(?P<value>\S{1,200})"""
    r"@(?!sha\d{1,3}:)(?P<host>[\w.-]{1,253}|\[[\da-f:]{2,45}\])(?P<port>:\d|/)?"
)
_EMAIL = re.compile(r"[a-z\d._:/+-]+@[\w.-]+\.(?!svc|local|internal)[a-z]+\.?")
# Not "user" or "system", which are also the names of database accounts.
_IDENTITY = re.compile(r"(?i)mailto|group|serviceaccount|oidc|arn|principal|email")


@cache
def _compiled(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """The large patterns are compiled on first use, or every start would wait for them."""
    return re.compile(pattern, flags)


def is_credential_key(key: str) -> bool:
    return bool(_compiled(_ENDS_IN_KEY).search(key[-80:]))


def credential_spans(text: str) -> Iterator[Span]:
    """Where the credentials are. They may overlap."""
    for form in _FORMS:
        yield from (found.span("value") for found in _compiled(form, re.DOTALL).finditer(text))
    if "@" in text:
        yield from (found.span("value") for found in _LOGIN.finditer(text) if _is_login(found))
    position = 0
    while key := _compiled(_ASSIGNMENT).search(text, position):
        position = key.end()
        if end := _end_of_value(text, key):
            yield position, end
            # In `password=ab cd host=db`, either "ab" or "ab cd" is the password.
            if key["password"] and key["equals"] and (more := _more_words(text, end)):
                yield position, more.end()
            if not _BRACKETED.match(text, position):  # a credential inside counts by itself too
                position = end
        elif key["qualifier"]:  # it may end in a key, as in auth.dbpassword
            position = key.start("qualifier")


def _more_words(text: str, end: int) -> re.Match[str] | None:
    return None if text[end - 1] in "\"'" else _UP_TO_NEXT_SETTING.match(text, end)


def _is_login(found: re.Match[str]) -> bool:
    before = found.string[max(0, found.start() - 6) : found.start()].lower()
    if found["port"]:
        return True
    if before.endswith('user "'):  # as RBAC quotes an identity
        return False
    is_email = _EMAIL.fullmatch(f"{found['value']}@{found['host']}")
    return not (is_email and _IDENTITY.fullmatch(found["user"]))


def _end_of_value(text: str, key: re.Match[str]) -> int | None:
    """Where the value after `key` ends, or None if what follows is no credential."""
    start = key.end()
    glimpse = _VALUE.match(text, start, start + 200)
    if not glimpse or _NO_VALUE.match(glimpse[0]) or _is_about_an_object(key):
        return None
    # The whole name, such as DB_PASS, and what stands before that.
    before = text[max(0, key.start() - 80) : key.start()]
    prefix = before[len(before.rstrip(_NAME_SIGNS)) :]
    lead, name = before.removesuffix(prefix), prefix + key[0].rstrip(": \t")
    if key["tight"] and not _is_field(key, lead, glimpse):
        return None
    if key["spaced"] and not _is_value(key, lead, name, glimpse):
        return None
    if bracketed := _BRACKETED.match(text, start):
        return bracketed.end()
    value = _VALUE.match(text, start) or glimpse
    if value["string"]:
        return value.end()
    end = value.end()
    if closing := _PUNCTUATION.search(text, max(start + 1, end - 4), end):
        end = closing.start()
    # Some notations allow spaces in a value.
    longer = None
    if key["equals"] and lead.endswith(";"):
        longer = _UP_TO_SEMICOLON.match(text, start)
    elif key["tight"] or key["named"]:
        longer = _UP_TO_NEXT_FIELD.match(text, start)
    elif key["spaced"] and lead.rstrip(" ").endswith("\n"):
        longer = _REST_OF_LINE.match(text, start)
    return max(end, longer.end()) if longer else end


def _is_about_an_object(key: re.Match[str]) -> bool:
    """As in `Secret:db not found`, `TokenReview: ...` and `auth-proxy:8080`."""
    if not (key["tight"] or key["spaced"]):
        return False
    if (qualifier := key["qualifier"]) and not qualifier.startswith("_"):
        return not (key["password"] and qualifier.isalnum())
    may_be_a_kind = key[0].lower() == "secret:" if key["tight"] else not key["password"]
    return may_be_a_kind and bool(_NAME_OF_AN_OBJECT.match(key.string, key.end()))


def _is_field(key: re.Match[str], lead: str, value: re.Match[str]) -> bool:
    """Whether `name:value` is how Go prints a field, and not an image, an account or an address."""
    if lead.endswith((":", "/", "@")):
        return bool(key["password"]) and not lead.endswith("/")
    return bool(key["password"]) or not re.match(r"v?\d{1,5}\b|latest\b", value[0])


def _is_value(key: re.Match[str], lead: str, name: str, value: re.Match[str]) -> bool:
    """After `name: ` there is more often the next part of an error than a value."""
    text = key.string
    # "client_secret" names a setting, where "secret" may well end a sentence.
    is_setting = bool(key["password"] or re.search(r"[_-]|[a-z][A-Z]|^[A-Z]+$", name))
    if is_setting and lead.endswith("  ") and lead.rstrip(" ").endswith("\n"):
        return True  # a line of YAML
    is_setting |= lead.rstrip(" ").endswith(("\n", "{"))
    if value["string"]:
        return is_setting or name.lower() != "secret"
    word = _PUNCTUATION.sub("", value[0])
    if value[0].endswith(":") or _ERROR_WORD.fullmatch(word) or _NOT_RANDOM.match(word):
        return False
    if name.lower() == "secret" and not is_setting and re.fullmatch(r"[a-z\d./-]+", word):
        return False  # its name
    is_last = _END_OF_CLAUSE.match(text, value.start() + len(word))
    return bool(_RANDOM.search(word) or (is_setting and is_last))
