"""Which tests ran which lines, from a coverage.py data file with a context for each test."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

from sleuth.errors import FieldError
from sleuth.graph import Scope
from sleuth.query.corpus import Corpus
from sleuth.query.rows import local_name
from sleuth.query.tracebacks import Locator
from sleuth.store.protocol import Selection

AT_IMPORT = ""
_RECORD = "Record one with `pytest --cov --cov-context=test`."


def lines_run(file: Path, corpus: Corpus, paths: Collection[str]) -> dict[str, dict[str, set[int]]]:
    """For each of `paths` that was measured, the lines that each context ran."""
    try:
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as data:
            contexts = dict(data.execute("SELECT id, context FROM context"))
            if not any(contexts.values()):
                raise FieldError("coverage", f"{file} does not say which test ran what. {_RECORD}")
            locate = Locator(corpus.files).files
            found: dict[str, dict[str, set[int]]] = {}
            for number, recorded in data.execute("SELECT id, path FROM file").fetchall():
                for path in set(locate(recorded)).intersection(paths):
                    found[path] = defaultdict(set)
                    for context, line in _lines(data, number):
                        found[path][contexts[context]].add(line)
            return found
    except (sqlite3.Error, KeyError, TypeError) as error:
        raise FieldError(
            "coverage", f"{file} is not a coverage.py file ({error}). {_RECORD}"
        ) from None


def _lines(data: sqlite3.Connection, file: int) -> Iterator[tuple[int, int]]:
    sql = "SELECT context_id, numbits FROM line_bits WHERE file_id = ?"
    for context, bitmap in data.execute(sql, (file,)):
        for at, byte in enumerate(bitmap):
            yield from ((context, 8 * at + bit) for bit in range(8) if byte >> bit & 1)
    yield from data.execute("SELECT context_id, tono FROM arc WHERE file_id = ?", (file,))


def tests_named(contexts: Collection[str], corpus: Corpus) -> dict[str, Scope]:
    """A context is pytest's `file::Class::test[case]|run`, or coverage.py's `module.Class.test`."""
    parts = {c: re.split(r"::|\.(?!py::)|/", re.split(r"[\[|]", c)[0]) for c in contexts}
    by_name = defaultdict(list)
    for scope in corpus.snapshot.find(
        Selection(names={p[-1] for p in parts.values()}, is_test=True)
    ):
        by_name[scope.name].append(scope)
    found = {}
    for context, wanted in parts.items():
        dotted = "." + ".".join(part.removesuffix(".py") for part in wanted)
        for scope in by_name[wanted[-1]]:
            own = f".{scope.file.removesuffix('.py').replace('/', '.')}.{local_name(scope)}"
            if own.endswith(dotted) or dotted.endswith(own):
                found[context] = scope
        if context not in found and (files := corpus.paths_ending(context.partition("::")[0])):
            found[context] = corpus.scopes_in(files[0])[0]  # inherited, or made at run time
    return found
