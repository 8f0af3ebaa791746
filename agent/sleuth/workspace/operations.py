"""What every front can do with a repository and no model: index, search, read, run a program.

Each imports what it needs when it is called, so that a refresh with nothing to do starts quickly.
"""

import re
import sys
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sleuth.errors import FieldError, NotFound, SleuthError, checked_text
from sleuth.graph import Skip
from sleuth.index.refresh import Progress, no_progress
from sleuth.workspace.workspace import View, Workspace

if TYPE_CHECKING:
    from sleuth.query.map.model import CodeMap
    from sleuth.query.plans import Search
    from sleuth.query.rows import Found
    from sleuth.query.search import Regime
    from sleuth.sandbox.pool import SandboxPool

MAX_PROGRAM_CHARS = 100_000
MAX_LINES = 2_000
_SEARCH_SECONDS = 20
_EXPECTED = ("binary", "lock file", "minified", "dependencies", "left out")
"""Reasons to skip that surprise nobody, and so are listed last."""


@dataclass(frozen=True, slots=True)
class IndexReport:
    files: int
    scopes: int
    edges: int
    parsed: int
    """How many files this refresh had to parse."""
    skipped: list[Skip]
    notes: list[str]
    embedding_error: str | None = None


@dataclass(frozen=True, slots=True)
class SearchReport:
    hits: "list[Found]"
    regime: "Regime"
    notes: list[str]


@dataclass(frozen=True, slots=True)
class QueryReport:
    output: str
    error: str | None
    sandbox: str
    notes: list[str]


@dataclass(frozen=True, slots=True)
class Excerpt:
    file: str
    language: str
    start_line: int
    end_line: int
    total_lines: int
    text: str
    cut: bool
    """The range was longer than one reply holds."""


def index(workspace: Workspace, progress: Progress = no_progress, *, embed: bool) -> IndexReport:
    """A failure to embed is reported, and not raised: the index serves without vectors."""

    def read(view: View) -> IndexReport:
        failure = _embed(workspace, view, progress) if embed else None
        if workspace.repository is None:
            view.notes.append("No file was indexed. To publish a folder, give its path.")
        counts = view.snapshot.summary()
        sizes = counts.files, counts.scopes, counts.edges
        skipped = sorted(
            view.snapshot.skipped(), key=lambda skip: skip.reason.startswith(_EXPECTED)
        )
        return IndexReport(*sizes, view.parsed, skipped, view.notes, failure)

    return workspace.read(read, progress)


def _embed(workspace: Workspace, view: View, progress: Progress) -> str | None:
    from sleuth.search.embedder import EmbeddingError

    semantic = workspace.semantic()
    if semantic is None:
        raise SleuthError("Embeddings are off. Set SLEUTH_EMBEDDING_MODEL to a model.")
    progress("embedding", 0, 0)
    try:
        semantic.embed_all(view.snapshot, lambda done, total: progress("embedding", done, total))
    except EmbeddingError as error:
        view.notes.append(f"Not every scope was embedded. {error}")
        return str(error)
    return None


def search(
    workspace: Workspace,
    step: "Search",
    filters: Mapping[str, Any] | None = None,
    progress: Progress = no_progress,
) -> SearchReport:
    from sleuth.query import plans
    from sleuth.query.bounds import Deadline, QueryError
    from sleuth.query.engine import PlanRun, SearchDefaults

    plan = plans.Plan(steps=[plans.Filter(step="where", fields=dict(filters or {})), step])

    def read(view: View) -> SearchReport:
        progress("searching", 0, 0)
        corpus, by_file = workspace.host(view).corpus, SearchDefaults(by_file=True)
        run = PlanRun(corpus, workspace.semantic(), Deadline(_SEARCH_SECONDS), by_file)
        try:
            hits = run.results(plan)
        except QueryError as error:
            raise FieldError("filters", str(error)) from None
        assert run.ranked
        return SearchReport(hits, run.ranked.regime, view.notes + run.notes)

    return workspace.read(read, progress)


def map_of(
    workspace: Workspace, path: str | None = None, progress: Progress = no_progress
) -> "CodeMap":
    """The map of the repository, or of one folder or file in it."""
    return workspace.read(lambda view: map_in(workspace, view, path), progress)


def map_in(workspace: Workspace, view: View, path: str | None) -> "CodeMap":
    from sleuth.query.map.build import build_map

    inside = workspace.index_path(checked_text(path, "path")) if path else "."
    found = build_map(view.snapshot, inside, workspace.name)
    found.notes[:0] = view.notes
    return found


def excerpt(workspace: Workspace, file: str, start: int = 1, end: int | None = None) -> Excerpt:
    """Indexed lines, also of `label:path`. An end past the last line means the last line."""
    from sleuth.query.corpus import Corpus

    if end is not None and end < start:
        raise FieldError("end", f"The range ends at {end}, before its start at {start}.")

    def read(view: View) -> Excerpt:
        corpus, path = Corpus(view.snapshot), file
        if file not in corpus.files and (labelled := re.fullmatch(r"([^\s:]{2,}):([^/].*)", file)):
            try:
                tree = workspace.surroundings(view).labelled(labelled[1])
            except FieldError as error:
                raise NotFound("file", str(error)) from None
            corpus, path = Corpus(tree.snapshot), labelled[2]
        if path not in corpus.files:
            raise NotFound("file", corpus.explain_absent(path))
        total = len(corpus.lines(path))
        if start > max(total, 1):
            raise FieldError("start", f"{file} ends at line {total}.")
        wanted = min(end or total, total)
        last = min(wanted, start + MAX_LINES - 1)
        text = corpus.text(path, start, last)
        return Excerpt(file, corpus.files[path].language, start, last, total, text, last < wanted)

    return workspace.read(read)


async def run_program(
    workspace: Workspace,
    sandboxes: "SandboxPool",
    code: str,
    progress: Progress = no_progress,
    *,
    model_chars: int | None = None,
    lab: bool = False,
) -> QueryReport:
    """With `model_chars` the output is for a model: about that long, and with prints quoted."""
    from sleuth.threads import in_thread

    checked_text(code, "program", MAX_PROGRAM_CHARS)
    if lab and workspace.rev:
        raise FieldError("lab", "The lab runs the working tree, so it cannot read a revision.")

    async def read(view: View) -> QueryReport:
        said: list[str] = []

        def notify(text: str) -> None:
            progress(text, 0, 0)
            said[:] = [text]  # only the last word matters once it has started

        host = await in_thread(workspace.host, view)
        async with AsyncExitStack() as stack:
            if lab:
                from sleuth.lab.opening import open_lab

                host.lab = opened = open_lab(
                    workspace.repository, workspace.settings, view.notes.append
                )
                stack.push_async_callback(opened.close)
            sandbox = await sandboxes.take(notify)
            stack.push_async_callback(sandbox.close)
            outcome = await sandbox.run(code, host)
        room = model_chars or sys.maxsize
        output = await in_thread(host.take, room, code, quote_prints=bool(model_chars))
        notes = list(dict.fromkeys(view.notes + said + host.lookups.warnings))
        return QueryReport(output, outcome.error, sandbox.name, notes)

    return await workspace.read_async(read, progress)
