"""Hides credentials in text before it is stored. Every line keeps its number, and code its syntax.

Each pattern starts with a literal and has bounded repeats, which keeps a scan fast and linear.
"""

import re
from collections.abc import Iterator

MASK = "[masked]"
Span = tuple[int, int]

_KEY_START = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_RUN = re.compile(r"\\+[nr]|([A-Za-z0-9+/=]{16,}|[A-Za-z0-9+/]{2,15}={1,2}(?![\w=]))")
_MAX_KEY_CHARACTERS = 20_000
_MAX_KEY_GAP = 200

# Tokens that say what they are. One pass finds the long words; few of those need a closer look.
_VENDOR_TOKEN = re.compile(
    r"(?<![A-Za-z0-9])(?:"
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b"
    r"|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}"
    r"|sk-(?=[\w-]{0,80}[0-9A-Z])[\w-]{20,}|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}"
    r"|whsec_[A-Za-z0-9]{24,}|xox[abeprs]-[A-Za-z0-9-]{15,}|AIza[\w-]{30,}|GOCSPX-[\w-]{20,}"
    r"|(?:hf|npm)_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,}|SG\.[\w-]{20,}\.[\w-]{30,}"
    r"|eyJ[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]{10,})",
    re.ASCII,
)
_WORD_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
_AS_RUNS = bytes(ord("x") if byte in _WORD_BYTES else ord(" ") for byte in range(256))
_LONG_WORD = b"x" * 20

_IN_CONTEXT = (
    re.compile(r"://[^\s/:@\"'<>]{0,100}:([^\s/@\"'<>]{3,200})@[\w\[$]"),
    re.compile(r"hooks\.slack\.com/services/([\w/]{20,200})"),
    re.compile(r"Bearer (?=[\w.~+/-]{0,60}[0-9])([\w.~+/-]{16,}=*)"),
    re.compile(r"Basic (?=[A-Za-z+/]{0,60}[0-9=])([A-Za-z0-9+/]{14,}=*)"),
)

# The end of a name in lower case, and whether even plain words are a credential after it.
_NAMES = (
    (re.compile(rb"pass(?:word|wd|phrase|(?<=_pass))"), True),
    (re.compile(rb"pwd"), False),
    (re.compile(rb"secret(?:[_-]?(?:access[_-]?)?key(?:_base)?)?"), True),
    (re.compile(rb"token"), False),
    (re.compile(rb"key(?<=[a-z_.-]key)"), False),
)
_KEY_KIND = re.compile(
    rb"(?:api|access|private|auth|account|signing|encryption|master|licen[cs]e|app)[_.-]?key$"
)
_ASSIGNED = re.compile(
    r"""(?:\\?["'])?\]?(?:[ \t]{0,40}:[ \t]?&?[\w.\[\]]{1,30}(?=[ \t]?=)| string|\[\d{0,5}\])?"""
    r"""[ \t]{0,40}(?P<sign>:=|=>|[=!]?==?|:|(?<=[A-Z])[ \t](?=")|(?<=["']),)"""
    r"""(?:(?:[ \t]{0,40}|[ \t]\(?\n[ \t]{1,40})[bru@]?"""
    r"""(?:\\"(?P<escaped>[^"\\\n]{1,500})\\"|"(?P<double>(?:[^"\\\n]|\\.){1,500})"|"""
    r"""'(?P<single>(?:[^'\\\n]|\\.){1,500})')"""
    r"""|[ \t]{0,40}(?P<bare>[^\s"'`,;()\[\]{}<>\\]{1,500})(?=[ \t]{0,40}(?:[\n;#\\"]|$)))"""
    r"""|>(?P<element>[^<>\n]{1,500})</"""
)
_PLACEHOLDER = re.compile(
    r"^[$%<{\[@!*/]\{?[A-Za-z_(]+[}>)\]]?$|\$\{|\{\{|\{\w*\}|#\{|^<.*>$|^(.)\1*$|\.\.\."
    r"|%\(\w+\)s|^.{0,14}%s.{0,14}$"
    r"|^[+.,);&].*[+.,(&=]$"  # the code between two strings: "password="+typed+"&next="
    r"|^(?:https?:/|\.{0,2})/[a-z]|^your[-_]|change[-_]?me|^[A-Z]+(?:_[A-Z0-9]+)+$|^\[masked\]$"
)
_CODE = re.compile(
    r"[a-z_]+(?::[\w,.]{1,20})?(?:\|[a-z_]+(?::[\w,.]{1,20})?)+"  # rules: required|min:12
    r"|[A-Za-z_][A-Za-z_.]*\((?:[a-z_$.]+(?:, ?[a-z_$.]+)*)?\)"  # a call, in a template
    r"|@(?:[Mm]odel|[Ii]nput|context|this)(?:\.[A-Za-z_]\w*)+"  # an expression of Razor
    r"|(?:[~^]|[<>=~]=?|v) ?\d{1,3}(?:\.[\dx*]{1,3}){1,2}(?:-[a-z]+\.?\d*)?"
    r"|\d{1,2}\.\d{1,2}\.\d{1,2}"
    r"|[a-z_-]+(?:/(?:[a-z_-]+|v\d|:[a-zA-Z_]+|<[\w:]+>))+/?"  # a route: auth/reset/:id
)
_ABOUT_CREDENTIALS = re.compile(r"(?i)pass|secret|token|key|example|dummy|test|required|string")
_BINDING = re.compile(r"\s(?:\[\w+\]|(?:v-bind)?:[\w-]+=)$")
"""An attribute of Angular or Vue whose value is an expression."""
_NAME = re.compile(r"[A-Za-z_$.?]+")
_REFERENCE = re.compile(r"[A-Za-z_]+(?:\.[A-Za-z_]\w*)+")


def is_private_key(text: str) -> bool:
    return bool(_KEY_START.match(text.lstrip())) or text.startswith("PuTTY-User-Key-File")


def mask(text: str, *, is_code: bool) -> tuple[str, tuple[str, ...]]:
    """The masked text, and what to tell the user. In code, only a literal can be a credential."""
    flat = text.encode("ascii", errors="replace")  # a byte for each character, so offsets agree
    spans = [*_private_keys(text), *_vendor_tokens(text, flat), *_in_context(text)]
    spans += _assigned(text, flat.lower(), is_code)
    if not spans:
        return text, ()
    pieces, at = [], 0
    for start, end in sorted(spans):
        if start >= at:
            pieces += [text[at:start], MASK]
        at = max(at, end)
    count = len(pieces) // 2
    what = "1 value that looks like a credential is"
    what = what if count == 1 else f"{count} values that look like credentials are"
    return "".join([*pieces, text[at:]]), (f"indexed, but {what} masked",)


def _private_keys(text: str) -> Iterator[Span]:
    """Mask the runs of base64, and leave the quotes and escapes that hold them in source."""
    at = 0
    while start := _KEY_START.search(text, at):
        at = start.end()
        end = text.find("-----", at, at + _MAX_KEY_CHARACTERS)
        for run in _KEY_RUN.finditer(text, at, at + _MAX_KEY_CHARACTERS if end < 0 else end):
            if run.start() - at > _MAX_KEY_GAP:
                break
            # A long identifier after a mere mention of the header is not key material.
            if run[1] and (len(run[1]) >= 60 or not run[1].isalpha()):
                at = run.end()
                yield run.span()


def _vendor_tokens(text: str, flat: bytes) -> Iterator[Span]:
    runs, end = flat.translate(_AS_RUNS) + b" ", 0
    while (start := runs.find(_LONG_WORD, end)) >= 0:
        end = runs.find(b" ", start)
        while token := _VENDOR_TOKEN.search(text, start, end):
            yield token.span()
            start = token.end()


def _in_context(text: str) -> Iterator[Span]:
    for pattern in _IN_CONTEXT:
        for found in pattern.finditer(text):
            if not _is_harmless(found[1]):
                yield found.span(1)


def _assigned(text: str, lower: bytes, is_code: bool) -> Iterator[Span]:
    for pattern, words_count in _NAMES:
        for name in pattern.finditer(lower):
            end = name.end()
            if name[0] == b"key" and not _KEY_KIND.search(lower[max(0, end - 16) : end]):
                continue
            found = _ASSIGNED.match(text, end)
            if not found or not (group := found.lastgroup):
                continue
            value = found[group]
            if group == "bare" and (is_code or _REFERENCE.fullmatch(value)):
                continue
            is_bound = _BINDING.search(text, max(0, end - 40), end + 1) and _NAME.fullmatch(value)
            if is_bound or _CODE.fullmatch(value):
                continue
            if (" " in value or not value.isascii()) and not _is_passphrase(found, words_count):
                continue
            # After a comma it may be the default in `getenv("SECRET", ...)`, or any list item.
            if _is_credential(value, words_count and found["sign"] != ","):
                yield found.span(group)


def _is_passphrase(found: re.Match[str], words_count: bool) -> bool:
    """Under a key in a mapping, a phrase is far more often a message or a translation."""
    phrase = found["double"] or found["single"] or " "
    is_plain = phrase == phrase.strip() and not _ABOUT_CREDENTIALS.search(phrase)
    return words_count and found["sign"] == "=" and is_plain


def _is_credential(value: str, words_count: bool) -> bool:
    if _is_harmless(value):
        return False
    if words_count:
        return len(value) >= 8 or (len(value) >= 6 and not value.isalpha())
    is_mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return len(value) >= 12 if is_mixed else len(value) >= 24 and value.isalpha()


def _is_harmless(value: str) -> bool:
    """A template, the name of a variable, or a label such as "new_password"."""
    if _PLACEHOLDER.search(value):
        return True
    is_label = len(value) < 32 and re.fullmatch(r"[A-Za-z_.:-]+\d?", value)
    return bool(is_label and _ABOUT_CREDENTIALS.search(value))
