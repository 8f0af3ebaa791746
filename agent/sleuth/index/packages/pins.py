"""The versions that lock files pin."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from posixpath import basename
from typing import Literal, NamedTuple

from sleuth.index.text import UnreadableError, decode, read_bytes

Ecosystem = Literal["python", "node", "go", "rust"]
_Pairs = Iterable[tuple[str, str]]
_MAX_LOCK_BYTES = 30_000_000


class Pin(NamedTuple):
    ecosystem: Ecosystem
    name: str
    version: str
    file: str
    install: str
    """The command that installs what this file pins."""


def canonical(name: str) -> str:
    """Python and Cargo take `-` and `_` for the same."""
    return re.sub(r"[-_.]+", "-", name).lower()


def read_pins(root: Path, paths: Iterable[str]) -> Iterator[Pin]:
    """From those of `paths` that are lock files. One that cannot be read pins nothing."""
    for path in paths:
        for pattern, ecosystem, read, install in _LOCK_FILES:
            if not fnmatchcase(basename(path), pattern):
                continue
            with suppress(OSError, UnreadableError, ValueError, *_WRONG_SHAPE):
                for name, version in read(decode(read_bytes(str(root / path), _MAX_LOCK_BYTES))):
                    yield Pin(ecosystem, str(name), str(version), path, install.format(path))


def is_lock_file(path: str) -> bool:
    return bool(_ANY_LOCK_FILE.fullmatch(basename(path)))


def _toml(text: str) -> _Pairs:
    lock = tomllib.loads(text)
    packages = lock.get("package") or lock.get("packages", [])
    return [(one["name"], one["version"]) for one in packages if "version" in one]


def _pipfile(text: str) -> _Pairs:
    lock = json.loads(text)
    packages = lock.get("develop", {}) | lock.get("default", {})
    return [
        (name, one["version"].lstrip("=")) for name, one in packages.items() if "version" in one
    ]


def _npm(text: str) -> _Pairs:
    lock = json.loads(text)
    packages = lock.get("packages") or lock.get("dependencies", {})
    return [
        (place.rpartition("node_modules/")[2], one["version"])
        for place, one in packages.items()
        if place and "version" in one
    ]


def _matching(pattern: str) -> Callable[[str], _Pairs]:
    return re.compile(pattern, re.MULTILINE).findall


_WRONG_SHAPE = (LookupError, TypeError, AttributeError, RecursionError)
_REQUIREMENTS = _matching(r"^([\w.-]+)(?:\[[^\]\n]*\])? *== *([\w.!+-]+)(?![\w.*])")
_YARN = _matching(r'^"?(@?[^@\s"]+)@.*:\n +version:? "?([^"\s]+)')
_PNPM = _matching(r"^  '?/?(@?[^@\s']+)@(\d[^\s:'(]*)")
_GO = _matching(r"^(?:require)?[ \t]+([\w.~/-]+) (v\d\S*)(?![^\n]*=>)")
_LOCK_FILES: tuple[tuple[str, Ecosystem, Callable[[str], _Pairs], str], ...] = (
    ("uv.lock", "python", _toml, "uv sync"),
    ("poetry.lock", "python", _toml, "poetry install"),
    ("pdm.lock", "python", _toml, "pdm sync"),
    ("pylock.toml", "python", _toml, "uv pip sync {}"),
    ("Pipfile.lock", "python", _pipfile, "pipenv sync"),
    ("requirements*.txt", "python", _REQUIREMENTS, "pip install -r {}"),
    ("constraints.txt", "python", _REQUIREMENTS, "pip install -c {} ."),
    ("package-lock.json", "node", _npm, "npm ci"),
    ("yarn.lock", "node", _YARN, "yarn install"),
    ("pnpm-lock.yaml", "node", _PNPM, "pnpm install"),
    ("go.mod", "go", _GO, "go mod download"),
    ("Cargo.lock", "rust", _toml, "cargo fetch"),
)
_ANY_LOCK_FILE = re.compile("|".join(re.escape(row[0]) for row in _LOCK_FILES).replace(r"\*", ".*"))
