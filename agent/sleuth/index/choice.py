"""Applies the user's settings and the repository's own: which files are read, and how."""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from sleuth.errors import SleuthError
from sleuth.index.listing import Listing
from sleuth.index.patterns import MAX_WILDCARDS, Patterns
from sleuth.index.repository_settings import (
    REPOSITORY_SETTINGS,
    RepositorySettings,
    read_repository_settings,
)
from sleuth.index.treatment import Treatment
from sleuth.index_settings import IndexSettings

_MAX_PATTERNS_NAMED = 10


def choose(listing: Listing, root: Path, settings: IndexSettings) -> None:
    """Move what is not wanted to the skipped, and give the rest their treatment.

    The user's `include` replaces the repository's. Each `exclude` stands alone, so that a `!` in
    a repository cannot bring back what the user left out.
    """
    own, include, exclude = read_repository_settings(root), settings.include, settings.exclude
    paths = [*listing.files, *listing.skipped]
    for lines, origin in ((exclude, "the exclude setting"), (own.exclude, REPOSITORY_SETTINGS)):
        listing.notes += islice(_unmatched(lines, origin, paths), _MAX_PATTERNS_NAMED)
    if include or own.include:
        origin = "the include setting" if include else f"include in {REPOSITORY_SETTINGS}"
        _drop(listing, include or own.include, origin, covered=False)
    if exclude:
        _drop(listing, exclude, "the exclude setting", covered=True)
    if own.exclude:
        _drop(listing, own.exclude, f"exclude in {REPOSITORY_SETTINGS}", covered=True)
    if _digest(own, settings):
        _treat(listing, own, settings)


def treatment_digest(root: Path, settings: IndexSettings) -> str:
    """Differs where the settings would have a file read differently. Usually it is empty."""
    return _digest(read_repository_settings(root), settings)


def _digest(own: RepositorySettings, settings: IndexSettings) -> str:
    given = own.tests, own.languages, settings.max_file_mb, settings.readmit
    return hashlib.sha256(ascii(given).encode()).hexdigest()[:12] if any(given) else ""


def _treat(listing: Listing, own: RepositorySettings, settings: IndexSettings) -> None:
    tests = _patterns(own.tests, f"tests in {REPOSITORY_SETTINGS}")
    readmitted = _patterns(settings.readmit, "the readmit setting")
    max_bytes = round((settings.max_file_mb or 0) * 1e6)
    for path, found in listing.files.items():
        how = Treatment(
            own.language_of(path), tests.nearest_verdict(path), max_bytes, readmitted.covers(path)
        )
        listing.files[path] = found._replace(treatment=how)


def _patterns(lines: Sequence[str], origin: str) -> Patterns:
    patterns = Patterns(_tidied(line) for line in lines)
    if patterns.invalid:
        raise SleuthError(
            f"The pattern {patterns.invalid[0][:200]!r} of {origin} is not gitignore syntax, or "
            f"has more than {MAX_WILDCARDS} wildcards. Correct it."
        )
    return patterns


def _drop(listing: Listing, lines: Sequence[str], origin: str, *, covered: bool) -> None:
    patterns = _patterns(lines, origin)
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
    return re.sub(r"^(!?)\./", r"\1/", line)


def _folded(dropped: list[str], kept: Collection[str]) -> set[str]:
    """The dropped paths, with a folder standing for its files when none of them is kept."""
    used = {folder for path in kept for folder in _folders(path)}
    return {next((at for at in _folders(path) if at not in used), path) for path in dropped}


def _folders(path: str) -> Iterator[str]:
    at = 0
    while at := path.find("/", at) + 1:
        yield path[:at]
