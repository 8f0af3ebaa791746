"""Which files a map is about: the product's code, without what only stands beside it."""

import re
from collections import Counter
from collections.abc import Iterable

from sleuth.graph import File
from sleuth.index.languages import LANGUAGES
from sleuth.query.map.model import Reason, holds

_PACKAGE_PATH = re.compile(r"(?<=/)(?:java|kotlin)/.*/")
"""`com/example/demo` is the name of a package, and says nothing of what the code is for."""
_ASIDES: dict[Reason, re.Pattern[str]] = {
    "tests": re.compile(r"(?:^|/)(?:test[-_]?(?:utils?|helpers?)/|(?!latest)\w+test/[^/]+\.go$)"),
    "examples": re.compile(
        r"(?:^|/)_?(?:examples?|samples?|demos?|bench(?:es|marks?)?)/"
        r"|^(?:docs?(?:_src)?|documentation[\w-]*)/",
        re.I,
    ),
    "generated": re.compile(
        r"(?:^|/)_?(?:vendor(?:ed)?|third[-_]?party|generated)/|\.pb(?:\.gw)?\.(?:go|cc|h)$"
        r"|_pb2(?:_grpc)?\.pyi?$|[._]gen(?:erated)?\.\w+$|\.Designer\.cs$"
        r"|(?:^|/)(?:static|wwwroot)/.*\.js$"
    ),
    "migrations": re.compile(
        r"(?:^|/)(?:[Mm]igrations?(?:/versions)?|alembic/versions|db/migrate)/[\da-f]{4}"
        r"|(?:^|/)(?:migrations|alembic)/versions/|(?:^|/)locales?/"
    ),
    "tooling": re.compile(
        r"(?:^|/)\.[^/]|\.config\.[cm]?[jt]s$|\.gradle\.kts$|\.gemspec$"
        r"|^(?:scripts|evals?|hack|ci|docker|packaging)/"
    ),
}


def choose_sources(files: Iterable[File], inside: str) -> tuple[list[File], Counter[Reason]]:
    """The files to map, and how many others are left out, by reason.

    Whoever looks inside the tests or the examples wants those, so a place that has none of the
    product's code gives what it does have.
    """
    by_reason: dict[Reason | None, list[File]] = {}
    for file in files:
        if holds(inside, file.path):
            by_reason.setdefault(_reason(file, inside), []).append(file)
    if _lines(by_reason.get("tooling", [])) > _lines(by_reason.get(None, [])) > 0:
        # In a repository of scripts, they are the product.
        by_reason.setdefault(None, []).extend(by_reason.pop("tooling"))
    best = min(
        by_reason, key=lambda r: (bool(r), r == "documents", -len(by_reason[r])), default=None
    )
    chosen = by_reason.pop(best, [])
    return chosen, Counter({reason: len(files) for reason, files in by_reason.items() if reason})


def _lines(files: Iterable[File]) -> int:
    return sum(file.lines for file in files)


def _reason(file: File, inside: str) -> Reason | None:
    if file.language not in LANGUAGES:
        return "documents"
    if file.is_test:
        return "tests"
    path = _PACKAGE_PATH.sub("", file.path).removeprefix(f"{inside}/")
    return next((reason for reason, pattern in _ASIDES.items() if pattern.search(path)), None)
