"""Names a function that is written in place as a route's handler, a command or a test.

Frameworks of all languages register one alike, so the text just before it tells which it is.
"""

import re
from typing import NamedTuple

LOOK_BACK = 400
"""How many bytes before the function are read."""

_TEXT = r"""(?P<quote>["'`])(?P<text>(?:(?!(?P=quote))[^\\\n]|\\.)*)(?P=quote)"""
_OTHER_ARGUMENTS = r"(?:\s*,\s*[\w$.:@&\[\]'\"=-]+(?:\([^(){}]*\))?)*"
_BEFORE_FUNCTION = r"\s*[,)]\s*(?:[\w.]+\(\s*)?\Z"  # which may be wrapped, as by `catchAsync(`
_METHODS = "get|post|put|patch|delete|head|options|any|all"
_ROUTE = re.compile(
    rf"\b(?:Map)?(?P<verb>{_METHODS}|handle(?:func)?)\(\s*{_TEXT}{_OTHER_ARGUMENTS}"
    + _BEFORE_FUNCTION,
    re.IGNORECASE,
)
_CHAINED_ROUTE = re.compile(rf"\broute\(\s*{_TEXT}(?:\)\s*\.|,\s*)(?P<verb>{_METHODS})\(\s*\Z")
_COMMAND = re.compile(r"\b(?P<field>RunE?): *\Z")
_PATH = re.compile(r"(?:[A-Z]+ )?[/*]")
_TEST = re.compile(
    r"(?<![\w.>])[FPXfx]?(?:[Ii]t|[Tt]est|testWidgets|[Dd]escribe|DescribeTable|[Cc]ontext|group"
    r"|Specify|`?[Ww]hen`?|[Gg]iven|[Tt]hen|[Aa]nd|should|feature|scenario|expect|property|arch)"
    rf"\(\s*{_TEXT}{_OTHER_ARGUMENTS}(?:\)\.config\([^()]*)?\s*[,)]\s*\Z"
)
_BARE_TEST = re.compile(rf"(?:^[ \t]*|[{{;] *|should ){_TEXT}\s*(?:should|in|-)?\s*\Z", re.M)


class Closure(NamedTuple):
    name: str
    head: str
    """The text from the start of what registers it."""
    is_test: bool


def closure_after(before: str, in_test_file: bool) -> Closure | None:
    """What a function is, if it follows this text."""
    if command := _COMMAND.search(before[-20:]):
        return Closure(command["field"], command[0], False)
    if not ('"' in before or "'" in before or "`" in before):
        return None
    if in_test_file and (test := _TEST.search(before) or _BARE_TEST.search(before)):
        return Closure(test["text"], test[0].lstrip("{; "), True) if test["text"].strip() else None
    route = _ROUTE.search(before) or _CHAINED_ROUTE.search(before)
    if route is None:
        return None
    path, verb = route["text"], route["verb"].upper()
    if not _PATH.match(path) and not before[: route.start()].endswith("Route::"):
        return None
    if verb.startswith("HANDLE"):
        return Closure(path if " " in path else f"ANY {path}", route[0], False)
    return Closure(f"{verb} {path}", route[0], False)
