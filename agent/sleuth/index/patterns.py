"""Patterns in gitignore syntax."""

import re
import unicodedata
from collections.abc import Iterable

from sleuth.index.text import UnreadableError, decode, read_bytes

MAX_IGNORE_BYTES = 1_000_000
MAX_WILDCARDS = 6
"""Matching backtracks, so its time grows as a power of this."""
_STARS = re.compile(r"\*+")


class Patterns:
    """A folder's path ends in `/`. Lines that are no valid pattern are kept in `invalid`."""

    def __init__(self, lines: Iterable[str]) -> None:
        from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

        self.invalid: list[str] = []
        self._rules: list[tuple[re.Pattern[str], bool, bool]] = []
        self._folders: dict[str, bool | None] = {"": None}
        for line in map(_composed, lines):
            if len(_STARS.findall(line)) > MAX_WILDCARDS and not line.startswith("#"):
                self.invalid.append(line)
                continue
            folders_only = line.rstrip().endswith("/")
            try:
                regex, matches = GitIgnoreSpecPattern.pattern_to_regex(
                    line.rstrip().removesuffix("/") if folders_only else line
                )
                if regex is not None and matches is not None:
                    self._rules.insert(0, (_exact(regex), folders_only, matches))
            except (ValueError, re.error):
                self.invalid.append(line)

    def verdict(self, path: str) -> bool | None:
        """What the last line that matches this very path says; None if no line does."""
        name, is_folder = _composed(path.removesuffix("/")), path.endswith("/")
        for regex, folders_only, matches in self._rules:
            if (is_folder or not folders_only) and regex.search(name):
                return matches
        return None

    def covers(self, path: str) -> bool:
        return bool(self.nearest_verdict(path))

    def nearest_verdict(self, path: str) -> bool | None:
        """The verdict on the path, or else on the nearest folder above it that has one."""
        verdict = self.verdict(path)
        if verdict is not None:
            return verdict
        folder = path[: path.rfind("/", 0, -1) + 1]
        if folder not in self._folders:
            self._folders[folder] = self.nearest_verdict(folder)
        return self._folders[folder]


def _composed(text: str) -> str:
    """macOS spells an accent in a file name as two characters, and a keyboard as one."""
    return unicodedata.normalize("NFC", text)


def _exact(regex: str) -> re.Pattern[str]:
    """pathspec lets a pattern match all below a matching folder too, which defeats `!folder`."""
    return re.compile(regex.replace("(?P<ps_d>/)", "(?!)"))


def read_ignore_file(location: str) -> Patterns:
    try:
        return Patterns(decode(read_bytes(location, MAX_IGNORE_BYTES)).split("\n"))
    except (OSError, UnreadableError):
        return Patterns(())  # as git does; the file is listed as skipped when its turn comes
