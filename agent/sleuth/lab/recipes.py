"""Proposes a base image and an install command from a repository's files. Nothing runs here."""

import posixpath
import re
import shlex
import tomllib
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sleuth import jsonc
from sleuth.errors import UsageError
from sleuth.index.listing import list_files
from sleuth.index.repository import Repository
from sleuth.index.text import UnreadableError, decode, read_bytes
from sleuth.lab.protocol import LabError
from sleuth.settings import Settings

_DEV_CONTAINERS = (".devcontainer/devcontainer.json", ".devcontainer.json")
_FOR_TESTS = ("test", "tests", "testing")
_REQUIREMENTS = re.compile(
    r"(?:(?:dev|test)[-_])?requirements(?:[-_.](?:dev|tests?))?\.txt"
    r"|requirements/(?:base|dev|tests?)\.txt"
)


@dataclass(frozen=True, slots=True)
class Plan:
    """What a set-up would do, for the user to approve."""

    base: str
    """An image, or the path of the Dockerfile to build."""
    origin: str
    """Why this base."""
    command: str
    """For `sh`. Empty if there is nothing to install."""
    context: str | None = None
    """The folder that the Dockerfile is built in. None if `base` is an image."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class _Project:
    root: Path
    paths: Collection[str]

    def __contains__(self, path: str) -> bool:
        return path in self.paths

    def read(self, path: str, loads: Callable[[str], Any] = str) -> Any:
        try:
            return loads(decode(read_bytes(str(self.root / path), 1_000_000)))
        except (OSError, UnreadableError, ValueError, RecursionError) as error:
            raise LabError(
                f"Cannot read {path}: {error}. Mend it, or give --image and --command."
            ) from None

    def parse(self, path: str, loads: Callable[[str], Any]) -> dict[str, Any]:
        values = self.read(path, loads)
        return values if isinstance(values, dict) else {}


def propose(
    repository: Repository, settings: Settings, image: str | None = None, command: str | None = None
) -> Plan:
    if image is not None and not re.fullmatch(r"\w[\w./:@-]{0,254}", image):
        raise UsageError(f"{image[:80]!r} is not the name of an image, such as python:3.13.")
    project = _Project(repository.root, list_files(repository.root, settings.home).files)
    kinds = [kind for kind in _KINDS if any(map(project.__contains__, kind.manifests))]
    if not kinds and any(map(_REQUIREMENTS.fullmatch, project.paths)):
        kinds = [_PYTHON]
    notes = []
    if command is None:
        command = kinds[0].install(project) if kinds else ""
        if others := ", ".join(kind.name for kind in kinds[1:]):
            notes.append(f"This installs for {kinds[0].name} only. Give --command to add {others}.")
    if image:
        return Plan(image, "--image", command, notes=notes)
    if path := next(filter(project.__contains__, _DEV_CONTAINERS), None):
        if found := _dev_container(project, path):
            notes.append(f"Only the image of {path} is used, not its features or commands.")
            return Plan(found[0], path, command, found[1], notes)
        notes.append(f"{path} names no image or Dockerfile of the repository, so it is not used.")
    if "Dockerfile" in project:
        if kinds:
            notes.append(f"If that image has no build tools, give --image {kinds[0].image}.")
        return Plan("Dockerfile", "the repository's own", command, ".", notes)
    if not kinds:
        raise UsageError(
            f"{repository.name} has no dev container, Dockerfile or manifest that Sleuth knows at "
            "its root. Give --image, and --command if it needs anything installed."
        )
    return Plan(kinds[0].image, f"the stock image for {kinds[0].name}", command, notes=notes)


def _dev_container(project: _Project, path: str) -> tuple[str, str | None] | None:
    values = project.parse(path, jsonc.loads)
    if isinstance(image := values.get("image"), str):
        return image, None
    build = _table(values, "build") or values
    file, context = build.get("dockerfile") or build.get("dockerFile"), build.get("context", ".")
    if not isinstance(file, str) or not isinstance(context, str):
        return None
    file, context = (
        posixpath.normpath(posixpath.join(posixpath.dirname(path), at)) for at in (file, context)
    )
    inside = context == "." or file.startswith(f"{context}/")
    return (file, context) if file in project and inside else None


def _table(values: dict[str, Any], *keys: str) -> dict[str, Any]:
    for key in keys:
        inner = values.get(key)
        values = inner if isinstance(inner, dict) else {}
    return values


def _python(project: _Project) -> str:
    if "uv.lock" in project:
        return "python3 -m pip install uv && python3 -m uv sync --frozen"
    values = project.parse("pyproject.toml", tomllib.loads) if "pyproject.toml" in project else {}
    hashed, wanted = [], []
    for path in sorted(filter(_REQUIREMENTS.fullmatch, project.paths)):
        if "--hash" in project.read(path):
            hashed.append(["-r", path])  # beside anything without a hash, pip refuses them
        else:
            wanted += ["-r", path]
    if "setup.py" in project or values.keys() & {"project", "build-system"}:
        extras = _table(values, "project", "optional-dependencies")
        extra = next((f"[{name}]" for name in _FOR_TESTS if name in extras), "")
        wanted += ["-e", f".{extra}"]  # editable, so that a run imports the question's copy
    installs = [*hashed, [*wanted, "pytest"]]
    return " && ".join(shlex.join(["python3", "-m", "pip", "install", *each]) for each in installs)


def _node(project: _Project) -> str:
    if "pnpm-lock.yaml" in project:
        return "npm install --global pnpm && pnpm install --frozen-lockfile"
    if "yarn.lock" in project:
        return "yarn install --frozen-lockfile"
    return "npm ci" if "package-lock.json" in project else "npm install"


def _go(project: _Project) -> str:
    """Building fills the cache, so that a question only has to link."""
    download = "" if "vendor/modules.txt" in project else "go mod download && "
    return f"{download}go build ./..."


@dataclass(frozen=True, slots=True)
class _Kind:
    name: str
    manifests: tuple[str, ...]
    image: str
    install: Callable[[_Project], str]


_PYTHON = _Kind(
    "Python", ("pyproject.toml", "setup.py", "requirements.txt"), "python:3.13", _python
)
# Node comes last, since projects in every language keep a package.json for their tools.
_KINDS = (
    _Kind("Go", ("go.mod",), "golang:1", _go),
    _PYTHON,
    _Kind("Rust", ("Cargo.toml",), "rust:1", lambda _: "cargo fetch && cargo test --no-run"),
    _Kind("Maven", ("pom.xml",), "maven:3", lambda _: "mvn -B dependency:go-offline test-compile"),
    _Kind("Node", ("package.json",), "node:lts", _node),
)
