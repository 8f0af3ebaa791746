"""Whether a project declares the distribution that an import comes from."""

import re
import tomllib
from collections.abc import Iterator

from sleuth.index.linking.finder import folders_around, join
from sleuth.index.linking.repository import Repository

_MANIFESTS = (
    "pyproject.toml",
    "Pipfile",
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
)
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


def _from_toml(text: str) -> list[str]:
    try:
        document = tomllib.loads(text)
        document.pop("build-system", None)
        return _from_lines("\n".join(_listed(document)))
    except (tomllib.TOMLDecodeError, RecursionError):
        return []


def _from_lines(text: str) -> list[str]:
    return [_squeezed(name) for name in _NAME.findall(text)]


def declares(top: str, importer: str, repository: Repository) -> bool | None:
    """Its name need only hold the import's, as `PyYAML` does. None if nothing is declared."""
    declared: list[str] = []
    for folder in folders_around(importer):
        if repository.has(join(folder, "setup.py")):
            return None  # it is code, and may declare anything
        for name in _MANIFESTS:
            parse = _from_lines if name.endswith(".txt") else _from_toml
            declared += repository.config(join(folder, name), parse) or ()
    wanted = {_squeezed(top).removesuffix("s"), _BROUGHT_BY.get(top, top)}
    found = (
        own in name or (len(name) > 3 and own.startswith(name))
        for name in declared
        for own in wanted
    )
    return any(found) if declared else None
