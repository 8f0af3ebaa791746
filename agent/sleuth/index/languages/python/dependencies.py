"""What a project's manifests declare: its dependencies and its entry points."""

import re
import tomllib
from collections.abc import Iterator
from typing import NamedTuple

from sleuth.index.linking.finder import EntryPoint, folders_around, join
from sleuth.index.linking.repository import Repository

_MANIFESTS = (
    "pyproject.toml",
    "Pipfile",
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
)
_SCRIPTS = (("project", "scripts"), ("project", "gui-scripts"), ("tool", "poetry", "scripts"))
_PLUGINS = (("project", "entry-points"), ("tool", "poetry", "plugins"))
_TARGET = re.compile(r"\s*(\w[\w.]*)\s*(?::\s*([\w.]+))?")
_LISTS = re.compile(r"dependenc|requires|packages$")
_NAME = re.compile(r"^\s*([A-Za-z0-9][\w.-]*)", re.MULTILINE)
# Imports that share no word with the distribution that brings them, or that requires theirs.
_BROUGHT_BY = {
    "PIL": "pillow", "bs4": "beautifulsoup4", "cv2": "opencv", "sklearn": "scikit",
    "fitz": "pymupdf",
    "skimage": "scikit", "rest_framework": "djangorestframework", "pkg_resources": "setuptools",
    "MySQLdb": "mysqlclient", "starlette": "fastapi", "pydantic": "fastapi", "werkzeug": "flask",
    "jinja2": "flask", "click": "flask", "botocore": "boto3", "kombu": "celery",
    "asgiref": "django", "_pytest": "pytest",
}  # fmt: skip


def _squeezed(name: str) -> str:
    return re.sub(r"[-_.]", "", name.lower())


def _listed(value: object, is_listed: bool = False) -> Iterator[str]:
    """The strings and keys under each key that lists requirements, in any tool's layout."""
    if isinstance(value, str) and is_listed:
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _listed(item, is_listed)
    elif isinstance(value, dict):
        for key, item in value.items():
            if is_listed and not isinstance(item, list):
                yield key
            else:
                yield from _listed(item, is_listed or bool(_LISTS.search(key)))


class _Manifest(NamedTuple):
    requirements: list[str]
    entry_points: list[tuple[str, EntryPoint]]
    """Each with its module."""


def _table(holder: object, *keys: str) -> dict[str, object]:
    for key in keys:
        holder = holder.get(key) if isinstance(holder, dict) else None
    return holder if isinstance(holder, dict) else {}


def _entry_points(document: dict[str, object]) -> Iterator[tuple[str, EntryPoint]]:
    groups = [("", _table(document, *keys)) for keys in _SCRIPTS]
    for keys in _PLUGINS:
        groups += [(group, _table(document, *keys, group)) for group in _table(document, *keys)]
    for group, table in groups:
        for name, target in table.items():
            if found := _TARGET.match(target if isinstance(target, str) else ""):
                members = found[2].split(".") if found[2] else []
                if group in ("", "console_scripts", "gui_scripts"):
                    yield found[1], ("command", name, members)
                else:
                    yield found[1], ("main", f"{group}: {name}", members)


def _from_toml(text: str) -> _Manifest:
    try:
        document = tomllib.loads(text)
        document.pop("build-system", None)
        listed = _from_lines("\n".join(_listed(document)))
        return listed._replace(entry_points=list(_entry_points(document)))
    except (tomllib.TOMLDecodeError, RecursionError):
        return _Manifest([], [])


def _from_lines(text: str) -> _Manifest:
    return _Manifest([_squeezed(name) for name in _NAME.findall(text)], [])


def entry_points(path: str, repository: Repository) -> Iterator[tuple[str, str, EntryPoint]]:
    """Those of the nearest `pyproject.toml` around a file, each with that path and its module."""
    for folder in folders_around(path):
        if parsed := repository.config(manifest := join(folder, "pyproject.toml"), _from_toml):
            yield from ((manifest, module, entry) for module, entry in parsed.entry_points)
            return


def declares(top: str, importer: str, repository: Repository) -> bool | None:
    """Its name need only hold the import's, as `PyYAML` does. None if nothing is declared."""
    declared: list[str] = []
    for folder in folders_around(importer):
        if repository.has(join(folder, "setup.py")):
            return None  # it is code, and may declare anything
        for name in _MANIFESTS:
            parse = _from_lines if name.endswith(".txt") else _from_toml
            if manifest := repository.config(join(folder, name), parse):
                declared += manifest.requirements
    wanted = {_squeezed(top).removesuffix("s"), _BROUGHT_BY.get(top, top)}
    found = (
        own in name or (len(name) > 3 and own.startswith(name))
        for name in declared
        for own in wanted
    )
    return any(found) if declared else None
