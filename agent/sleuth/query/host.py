"""The trusted end of the sandbox's pipe: validates each request, runs it and keeps the output."""

import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import repeat
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from sleuth.index.commits import CommitLog
from sleuth.lab.protocol import Lab
from sleuth.query import plans
from sleuth.query.bounds import HOST_SECONDS, Deadline, QueryError
from sleuth.query.clipping import clip
from sleuth.query.corpus import Corpus
from sleuth.query.evidence import Evidence
from sleuth.query.external import external_by_id
from sleuth.query.lookups import Lookups
from sleuth.query.open_trees import OpenTrees
from sleuth.query.render.blocks import OUTLINE_ABOVE
from sleuth.query.render.budget import Relevance
from sleuth.query.render.page import Page, Showing
from sleuth.query.rows import Change, Found, Receipt, Row, Run
from sleuth.query.runs import Runs, run_fields
from sleuth.query.trees import Surroundings, Tree
from sleuth.query.wire import Handles
from sleuth.store.protocol import Selection, Snapshot
from sleuth.threads import in_thread

if TYPE_CHECKING:
    from sleuth.search.semantic import Semantic

MAX_QUERIES = 1_000
MAX_SHOWS = 500
MAX_RUNS = 30
"""Each for one program."""


class QueryHost:
    """Serves the programs of one question, from one snapshot."""

    def __init__(
        self,
        snapshot: Snapshot,
        semantic: "Semantic | None" = None,
        log: CommitLog | None = None,
        lab: Lab | None = None,
        surroundings: Surroundings | None = None,
    ) -> None:
        self.corpus = Corpus(OpenTrees(Tree("", snapshot, semantic, log), surroundings))
        self.lookups = Lookups(self.corpus)
        self.runs = Runs(lab)
        self.evidence = Evidence()
        self.earlier = Evidence()
        """What earlier turns of a conversation showed, of files that are unchanged."""
        self._handles = Handles()
        self.showings: list[Showing] = []
        self._ran: list[Run] = []
        self._begin_program()

    @property
    def lab(self) -> Lab | None:
        return self.runs.lab

    @lab.setter
    def lab(self, lab: Lab | None) -> None:
        self.runs.lab = lab

    @property
    def surroundings(self) -> Surroundings | None:
        return self.corpus.trees.surroundings

    def attach(self, name: str, text: str) -> str:
        """Give the path under which the text can be read, searched and cited."""
        return self.corpus.attach(name, text)

    def open(self, request: plans.Open, clock: Deadline | None = None) -> str:
        """Give the label by which requests name the revision or package."""
        with self.corpus.trees.reaching_out(clock or Deadline()) as outside:
            opener = outside.revision if request.kind == "revision" else outside.package
            return self.corpus.open(opener(request.name))

    def fork(self, nth: int, of: int) -> "QueryHost":
        """For a specialist: the same snapshot, and evidence of its own."""
        other = QueryHost(self.corpus.snapshot)
        other.corpus, other.lookups = self.corpus, self.lookups.fork(nth, of)
        other.runs = self.runs
        return other

    def gather(self, others: Sequence["QueryHost"]) -> None:
        """Show here what the specialists found, each thing once, in place of the opening query.

        It is evidence only as far as `take` renders it.
        """
        self._begin_program()
        runs = [run for other in others for run in other._ran]
        self._output += sorted(runs, key=lambda run: int(run.id[1:]))
        taken: set[object] = set()
        for other in others:
            for showing in other.showings:
                rows = [row for row in showing.rows if other._was_worth_reading(row)]
                keys = [_identity(row, showing) for row in rows]
                fresh = [row for row, key in zip(rows, keys, strict=True) if key not in taken]
                taken.update(keys)
                if fresh or not showing.rows:
                    self._output.append(replace(showing, rows=fresh, blocks=[]))

    def _was_worth_reading(self, row: Row) -> bool:
        """A guess counts only if its body was shown. An outline only led to other things."""
        if not isinstance(row, Found) or row.vias:
            return True
        scope = row.scope
        is_long = scope.end_line - scope.start_line > OUTLINE_ABOVE
        if is_long and scope.kind not in ("function", "method"):
            return False
        return row.strength is None or scope.end_line in self.evidence.lines[scope.file]

    def _begin_program(self) -> None:
        self._output: list[list[str] | Showing | Run] = []
        self._receipts: list[Receipt] = []
        self._seconds_left = HOST_SECONDS

    def printed(self, text: str) -> None:
        if self._output and isinstance(self._output[-1], list):
            self._output[-1].append(text)
        else:
            self._output.append([text])

    async def request(self, message: object) -> dict[str, Any]:
        try:
            request = _validated(message)
            if isinstance(request, plans.RunCommand):
                return {"value": run_fields(await self.run(request))}
            return await self._answer_in_time(request)
        except QueryError as error:
            return {"error": str(error)}

    async def run(self, request: plans.RunCommand) -> Run:
        """Every run is shown, so a program cannot try again and keep only the one that suits."""
        if sum(isinstance(item, Run) for item in self._output) >= MAX_RUNS:
            raise QueryError(f"A program may run {MAX_RUNS} commands. Put the rest in one script.")
        run = await self.runs.run(request)
        self._output.append(run)
        self._ran.append(run)
        return run

    async def _answer_in_time(self, request: plans.Query) -> dict[str, Any]:
        clock = Deadline(self._seconds_left)
        try:
            return await in_thread(self._answer, request, clock)
        finally:
            self._seconds_left = clock.remaining()
            clock.expire()  # stops the thread, if this call was cancelled

    def look_up(self, request: plans.Lookup, clock: Deadline | None = None) -> Receipt:
        if len(self._receipts) >= MAX_QUERIES:
            raise QueryError(
                f"A program may run {MAX_QUERIES} queries. One query can start from many scopes: "
                "rag.scope(scopes).callers()."
            )
        receipt = self.lookups.run(request, clock or Deadline())
        self._receipts.append(receipt)
        return receipt

    def look_up_together(self, requests: Sequence[plans.Lookup]) -> list[Receipt]:
        """Concurrently, and numbered in order, so that the same question reads the same twice."""
        ids = [self.lookups.next_id() for _ in requests]
        with ThreadPoolExecutor(len(requests)) as pool:
            receipts = list(pool.map(self.lookups.run, requests, repeat(Deadline()), ids))
        self._receipts += receipts
        return receipts

    def show(self, showing: Showing) -> None:
        if sum(isinstance(item, Showing) for item in self._output) >= MAX_SHOWS:
            raise QueryError(f"A program may call show() {MAX_SHOWS} times. Pass it a list.")
        self._output.append(showing)
        self.showings.append(showing)

    def take(
        self,
        budget: int = sys.maxsize,
        program: str = "",
        relevance: Relevance | None = None,
        *,
        quote_prints: bool = True,
    ) -> str:
        """Render what was printed and shown since the last call, in about `budget` characters."""
        output = ["".join(item) if isinstance(item, list) else item for item in self._output]
        receipts = self._receipts
        self._begin_program()
        page = Page(self.corpus, self.evidence, budget, program, quote_prints=quote_prints)
        return page.render(output, receipts, relevance)

    def retake(self, budget: int) -> str:
        """Render the best evidence afresh for a new transcript, which has seen nothing else."""
        rows = self.evidence.context()
        receipts = [seen.receipt for seen in self.evidence.receipts.values()]
        self.evidence.forget_shown()
        page = Page(self.corpus, self.evidence, budget)
        return page.render([*self.evidence.runs.values(), Showing(rows, [])], receipts, None)

    def _answer(self, request: plans.Query, clock: Deadline) -> dict[str, Any]:
        clock.check()
        if isinstance(request, plans.Show):
            self.show(self._showing(request))
            return {"value": None}
        if isinstance(request, plans.Diff):
            change, _ = self._handles.resolve(request.ref)
            if not isinstance(change, Change):
                raise QueryError("Only a commit has a diff.")
            diff = self.lookups.history_of(change.tree).diff(change.commit)
            self.evidence.diffs[change.commit.sha] = diff
            return {"value": diff}
        if isinstance(request, plans.Source):
            if external_by_id(request.id):
                return {"value": ""}
            scopes = self.corpus.snapshot.find(Selection(ids=[request.id]))
            if request.id in self.corpus.files:  # an attachment is in no snapshot
                scopes = scopes or self.corpus.scopes_in(request.id)
            if not scopes:
                raise QueryError(f"No scope has the id {request.id!r}.")
            scope = scopes[0]
            return {"value": self.corpus.text(scope.file, scope.start_line, scope.end_line)}
        if isinstance(request, plans.Open):
            return {"value": self.open(request, clock)}
        if isinstance(request, plans.MoreRows):
            return self._page(self._receipt(request.receipt), request.start)
        receipt = self.look_up(request, clock)
        if isinstance(request, plans.Scopes) and request.count_only:
            return {"receipt": receipt.id, "total": receipt.total, "rows": []}
        return self._page(receipt, 0)

    def _page(self, receipt: Receipt, start: int) -> dict[str, Any]:
        wanted = receipt.rows[start : start + plans.PAGE_ROWS]
        rows = [self._handles.encode(row, receipt) for row in wanted]
        return {"receipt": receipt.id, "total": receipt.total, "rows": rows}

    def _receipt(self, id: str) -> Receipt:
        if id not in self.lookups.receipts:
            raise QueryError(f"No query has the receipt {id!r}.")
        return self.lookups.receipts[id]

    def _showing(self, request: plans.Show) -> Showing:
        rows: list[Row] = []
        receipts: dict[str, Receipt] = {}
        if request.receipt is not None:
            receipts[request.receipt] = self._receipt(request.receipt)
            rows += receipts[request.receipt].rows
        for row, receipt in map(self._handles.resolve, dict.fromkeys(request.refs)):
            rows.append(row)
            receipts[receipt.id] = receipt
        for path in request.paths:
            if path not in self.corpus.files:
                raise QueryError(
                    f"show() takes results of queries, and {clip(path, 60)!r} is plain text. "
                    "Use print() for text, or show the scope or rag.read(...) itself."
                )
            rows.append(path)
        return Showing(rows, list(receipts.values()), request.source, request.around)


def _identity(row: Row, showing: Showing) -> object:
    return (row.scope.id, row.vias, showing.source) if isinstance(row, Found) else id(row)


def _validated(message: object) -> plans.Request:
    try:
        return plans.REQUEST.validate_python(message)
    except ValidationError as error:
        # Where several types will do, the complaint about the one that was given says most.
        problem = min(error.errors(), key=lambda each: each["type"].endswith("_type"))
        names = [part for part in map(str, problem["loc"]) if part.isidentifier()][-2:]
        given = clip(repr(problem["input"]), 80)
        where = ", ".join(names) or "the request"
        raise QueryError(f"Wrong value for {where}: {problem['msg']}; got {given}.") from None
