"""Applies `include` and `exclude`, from the user's settings and the repository's own."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from sleuth import jsonc
from sleuth.errors import SleuthError, did_you_mean
from sleuth.index.listing import Listing
from sleuth.index.patterns import MAX_WILDCARDS, Patterns
from sleuth.index.text import UnreadableError, decode, read_bytes

REPOSITORY_SETTINGS = ".sleuth.json"
MAX_SETTINGS_BYTES = 100_000
_KEYS = ("include", "exclude")
_MAX_PATTERNS_NAMED = 10


def choose(listing: Listing, root: Path, include: Sequence[str], exclude: Sequence[str]) -> None:
    """Move what is not wanted to the skipped.

    The user's `include` replaces the repository's. Each `exclude` stands alone, so that a `!` in
    a repository cannot bring back what the user left out.
    """
    own = _repository_settings(root / REPOSITORY_SETTINGS)
    paths = [*listing.files, *listing.skipped]
    for lines, origin in ((exclude, "the exclude setting"), (own["exclude"], REPOSITORY_SETTINGS)):
        listing.notes += islice(_unmatched(lines, origin, paths), _MAX_PATTERNS_NAMED)
    if include or own["include"]:
        origin = "the include setting" if include else f"include in {REPOSITORY_SETTINGS}"
        _drop(listing, include or own["include"], origin, covered=False)
    if exclude:
        _drop(listing, exclude, "the exclude setting", covered=True)
    if own["exclude"]:
        _drop(listing, own["exclude"], f"exclude in {REPOSITORY_SETTINGS}", covered=True)


def _drop(listing: Listing, lines: Sequence[str], origin: str, *, covered: bool) -> None:
    patterns = Patterns(_tidied(line) for line in lines)
    if patterns.invalid:
        raise SleuthError(
            f"The pattern {patterns.invalid[0][:200]!r} of {origin} is not gitignore syntax, or "
            f"has more than {MAX_WILDCARDS} wildcards. Correct it."
        )
    dropped = [path for path in listing.files if patterns.covers(path) == covered]
    for path in dropped:
        del listing.files[path]
    for path in _folded(dropped, listing.files):
        listing.skipped[path] = f"left out by {origin}"


def _unmatched(lines: Sequence[str], origin: str, paths: list[str]) -> Iterator[str]:
    """A pattern that matches nothing leaves in the index what its author meant to keep out."""
    for line in map(_tidied, lines):
        if line and not line.startswith(("#", "!")) and not _matches(line, paths):
            meant = " and ".join(map(repr, _likely_meaning(line, paths)))
            hint = f"; did you mean {meant}?" if meant else ""
            yield f"the pattern {line[:200]!r} in {origin} excludes no file{hint}"


def _matches(line: str, paths: Iterable[str]) -> bool:
    return any(map(Patterns([line]).covers, paths))


def _likely_meaning(line: str, paths: list[str]) -> list[str]:
    """With forward slashes, with braces spelled out, and in the case that the files have."""
    options = [_tidied(line.replace("\\", "/"))]
    if braces := re.fullmatch(r"([^{]*)\{([^{}]*)\}(.*)", options[0]):
        options = [braces[1] + part.strip() + braces[3] for part in braces[2].split(",")[:10]]
    meant = []
    for option in options:
        caseless = Patterns([option.lower()])
        if _matches(option, paths):
            meant.append(option)
        elif path := next((path for path in paths if caseless.covers(path.lower())), None):
            spelled: dict[str, str] = {word.lower(): word for word in re.findall(r"\w+", path)}
            parts: list[str] = re.split(r"(\w+)", option)
            meant.append("".join(spelled.get(part.lower(), part) for part in parts))
    return meant


def _tidied(line: str) -> str:
    """People write `./src` for `/src`, which to git matches nothing."""
    line = line.strip()
    return line[1:] if line.startswith("./") else line


def _folded(dropped: list[str], kept: Collection[str]) -> set[str]:
    """The dropped paths, with a folder standing for its files when none of them is kept."""
    used = {folder for path in kept for folder in _folders(path)}
    return {next((at for at in _folders(path) if at not in used), path) for path in dropped}


def _folders(path: str) -> Iterator[str]:
    at = 0
    while at := path.find("/", at) + 1:
        yield path[:at]


def _repository_settings(path: Path) -> dict[str, list[str]]:
    values = _read_object(path) if os.path.lexists(path) else {}
    if values.pop("version", 1) != 1:
        raise SleuthError(f"{path} has a format version other than 1. Upgrade Sleuth, or mend it.")
    settings: dict[str, list[str]] = {key: [] for key in _KEYS}
    for key, value in values.items():
        if key not in _KEYS:
            cure = did_you_mean(key, _KEYS) or " Remove it."
            raise SleuthError(f"{path} may set include and exclude only, not {key[:80]!r}.{cure}")
        lines = [value] if isinstance(value, str) else value
        if not isinstance(lines, list) or not all(isinstance(line, str) for line in lines):
            raise SleuthError(f"{key!r} in {path} must be a list of patterns. Mend or remove it.")
        settings[key] = lines
    return settings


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
