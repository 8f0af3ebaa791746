"""Reads `.sleuth.json`, in which a repository describes itself."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from sleuth import jsonc
from sleuth.errors import SleuthError, did_you_mean
from sleuth.index.text import UnreadableError, decode, read_bytes

REPOSITORY_SETTINGS = ".sleuth.json"
MAX_SETTINGS_BYTES = 100_000
_KEYS = ("include", "exclude", "tests", "languages")
_USERS_KEYS = ("max_file_mb", "readmit")


@dataclass(frozen=True, slots=True)
class RepositorySettings:
    include: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    """Patterns for tests, and after a `!` for what only looks like one."""
    languages: dict[str, str] = field(default_factory=dict)
    """By the end of a file's name, in lower case and with its dot."""

    def language_of(self, path: str) -> str:
        """The longest suffix that is mapped decides."""
        suffixes = [suffix for suffix in self.languages if path.lower().endswith(suffix)]
        return self.languages[max(suffixes, key=len)] if suffixes else ""


def read_repository_settings(root: Path) -> RepositorySettings:
    path = root / REPOSITORY_SETTINGS
    values = _read_object(path) if os.path.lexists(path) else {}
    if values.pop("version", 1) != 1:
        raise SleuthError(f"{path} has a format version other than 1. Upgrade Sleuth, or mend it.")
    languages = _languages(values.pop("languages"), path) if "languages" in values else {}
    patterns: dict[str, list[str]] = {}
    for key, value in values.items():
        if key in _USERS_KEYS:
            raise SleuthError(
                f"{path} may not set {key}, as a repository must not widen what is read. "
                f"Remove it, and set it in your own settings or in SLEUTH_{key.upper()}."
            )
        if key not in _KEYS:
            cure = did_you_mean(key, _KEYS) or " Remove it."
            raise SleuthError(
                f"{path} may set languages, tests, include and exclude only, "
                f"not {key[:80]!r}.{cure}"
            )
        lines = [value] if isinstance(value, str) else value
        if not isinstance(lines, list) or not all(isinstance(line, str) for line in lines):
            raise SleuthError(f"{key!r} in {path} must be a list of patterns. Mend or remove it.")
        patterns[key] = lines
    return RepositorySettings(**patterns, languages=languages)


def _languages(value: object, path: Path) -> dict[str, str]:
    from sleuth.index.languages import LANGUAGES

    if not isinstance(value, dict) or not all(isinstance(name, str) for name in value.values()):
        raise SleuthError(
            f'\'languages\' in {path} must map suffixes to languages, as in {{".inc": "php"}}.'
        )
    known = sorted([*LANGUAGES, "text"])
    languages = {}
    for written, name in value.items():
        suffix = written.strip().lower().removeprefix("*").removeprefix(".")
        if not suffix or set(suffix) & set("*?/\\"):
            raise SleuthError(f"{written[:80]!r} in {path} is not a suffix such as '.inc'.")
        if (language := name.strip().lower()) not in known:
            cure = did_you_mean(language, known) or f" Choose from {', '.join(known)}."
            raise SleuthError(f"{path} names the unknown language {name[:80]!r}.{cure}")
        languages[f".{suffix}"] = language
    return languages


def _read_object(path: Path) -> dict[str, object]:
    try:
        values = jsonc.loads(decode(read_bytes(str(path), MAX_SETTINGS_BYTES)))
    except (OSError, UnreadableError) as error:
        cause = getattr(error, "strerror", error)
        raise SleuthError(f"Cannot read {path}: {cause}. Mend or remove it.") from None
    except (ValueError, RecursionError) as error:
        raise SleuthError(f"{path} is not valid JSON: {error}. Mend or remove it.") from None
    if not isinstance(values, dict):
        raise SleuthError(f"{path} must hold one JSON object. Mend or remove it.")
    return values
