"""What the source of a pytest suite says of fixtures, besides the names of parameters."""

import re
from collections.abc import Iterable

_USED = re.compile(r"(?:\w+\.)*usefixtures\((.*)")
_CASES = re.compile(r"""(?:\bparams ?=|\bparametrize\( ?["'][^"']*["'],)(.*?)(?:\bids ?=|$)""")
_NAME = re.compile(r"""["']([^\W\d]\w*)["']""")


def quoted(source: str) -> list[str]:
    """The name that a string literal holds, if the source is one."""
    found = _NAME.fullmatch(source)
    return [found[1]] if found else []


def used_by(decorators: Iterable[str]) -> list[str]:
    """Those that `usefixtures` names."""
    return _names(map(_USED.match, decorators))


def among_cases(decorators: Iterable[str]) -> list[str]:
    """The strings that a fixture or a test is run with, each of which may name a fixture."""
    return _names(map(_CASES.search, decorators))


def _names(matches: Iterable[re.Match[str] | None]) -> list[str]:
    return [name for match in matches if match for name in _NAME.findall(match[1])]
