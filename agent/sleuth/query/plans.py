"""The requests that the `rag` client sends. Every one is untrusted, and is validated here.

A reply is `{"error": text}`, `{"value": ...}` or `{"receipt", "total", "rows"}`; see `rows.py`.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, TypeAdapter

from sleuth.graph import EntryKind

MAX_COMMITS = 100
MAX_DEPTH = 10
MAX_NAMES = 100
MAX_STEPS = 40
MAX_TOP_K = 200
MAX_ROWS = 20_000
"""The rows of one result. A longer one is cut, and its receipt says so."""
PAGE_ROWS = 1_000
"""The rows of one reply. The client asks for the rest when a program needs them."""

Text = Annotated[str, Field(min_length=1, max_length=5_000)]
Paths = Text | Annotated[list[Text], Field(min_length=1, max_length=PAGE_ROWS)]
SearchMode = Literal["hybrid", "semantic", "lexical"]


class _Message(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class _InTree(_Message):
    tree: Text | None = None
    """The label of a revision or a package. None is the question's own repositories."""


class Filter(_Message):
    step: Literal["where", "exclude"]
    fields: dict[str, JsonValue]


class Named(_Message):
    step: Literal["named"] = "named"
    name: Text | Annotated[list[Text], Field(min_length=1, max_length=MAX_NAMES)]


class Search(_Message):
    step: Literal["search"] = "search"
    text: Text
    top_k: int = Field(default=10, ge=1, le=MAX_TOP_K)
    mode: SearchMode = "hybrid"
    alpha: float | None = Field(default=None, ge=0, le=1)


class Traverse(_Message):
    step: Literal["callers", "callees", "consumers", "dependencies"]
    depth: int = Field(default=1, ge=1, le=MAX_DEPTH)
    candidates: bool = False


class Structure(_Message):
    step: Literal["subclasses", "bases", "overrides", "overridden_by", "children", "parent"]
    depth: int = Field(default=1, ge=1, le=MAX_DEPTH)


class Tests(_Message):
    step: Literal["tests"] = "tests"
    unlikely: bool = False


class Outside(_Message):
    """From scopes to the external names that they use, and from those to their source."""

    step: Literal["externals", "definitions"]


class At(_Message):
    step: Literal["at"] = "at"
    file: Text
    line: int = Field(ge=1)


class External(_Message):
    step: Literal["external"] = "external"
    name: Text


class Changes(_Message):
    step: Literal["changes"] = "changes"
    rev: Text | None = None


class Combine(_Message):
    step: Literal["union", "intersect", "minus"]
    other: "Plan"


class Limit(_Message):
    step: Literal["limit"] = "limit"
    n: int = Field(ge=0)


Origin = At | External | Changes
"""The steps that begin a query, and ignore any before them."""
Step = Origin | Filter | Named | Search | Traverse | Structure | Tests | Outside | Combine | Limit


class Plan(_InTree):
    start: list[str] | None = Field(default=None, max_length=MAX_ROWS)
    """Scope ids; None is every scope."""
    steps: list[Annotated[Step, Field(discriminator="step")]] = Field(
        default=[], max_length=MAX_STEPS
    )


class Scopes(_Message):
    op: Literal["scopes"] = "scopes"
    plan: Plan
    count_only: bool = False
    """The reply has the total and no rows."""


class Grep(_InTree):
    op: Literal["grep"] = "grep"
    pattern: Text
    file: Paths | None = None
    tests: bool = True
    exclude: Paths | None = None


class Read(_InTree):
    op: Literal["read"] = "read"
    file: Text
    start: int | None = Field(default=None, ge=1)
    end: int | None = Field(default=None, ge=1)


class Files(_InTree):
    op: Literal["files"] = "files"
    glob: Text | None = None


class Overview(_InTree):
    op: Literal["overview"] = "overview"


class Imports(_InTree):
    op: Literal["imports"] = "imports"
    file: Text | None = None


class CallPath(_Message):
    op: Literal["path"] = "path"
    source: Plan
    target: Plan


class History(_InTree):
    op: Literal["history"] = "history"
    file: Text | None = None
    plan: Plan | None = None
    limit: int = Field(default=10, ge=1, le=MAX_COMMITS)
    rev: Text | None = None
    """One commit, or a range."""
    name: Text | None = None
    """Only the commits that added or removed this text."""


class Mentions(_Message):
    op: Literal["mentions"] = "mentions"
    plan: Plan


class Entries(_InTree):
    op: Literal["entries"] = "entries"
    kind: EntryKind | None = None


class Head(_Message):
    op: Literal["head"] = "head"


class Open(_Message):
    """The reply's `value` is the tree's label."""

    op: Literal["open"] = "open"
    kind: Literal["revision", "package"]
    name: Text


class Diff(_Message):
    """The reply's `value` is the commit's patch."""

    op: Literal["diff"] = "diff"
    ref: int


class Source(_Message):
    """The reply's `value` is the scope's text."""

    op: Literal["source"] = "source"
    id: Text


class MoreRows(_Message):
    """The reply has the next page of a result's rows."""

    op: Literal["rows"] = "rows"
    receipt: Text
    start: int = Field(ge=0)


class RunCommand(_Message):
    """The reply's `value` is the run. The lab sets the limits on these fields."""

    op: Literal["run"] = "run"
    command: str | list[str]
    files: dict[str, str] | None = None
    seconds: float | None = None


class Show(_Message):
    """Make evidence of rows that the host handed out, or of a whole result by its receipt.

    Only handles cross the pipe, so a program cannot forge source, a call or a count.
    """

    op: Literal["show"] = "show"
    receipt: Text | None = None
    refs: list[int] = Field(default=[], max_length=MAX_ROWS)
    paths: list[str] = Field(default=[], max_length=MAX_ROWS)
    """For plain strings picked from `rag.files()`, which have no `ref`."""
    source: bool = True
    around: int = Field(default=0, ge=0, le=50)


Lookup = (
    Scopes
    | Grep
    | Read
    | Files
    | Overview
    | Imports
    | CallPath
    | History
    | Mentions
    | Entries
    | Head
)
"""The requests that leave a receipt."""
Query = Lookup | Open | Diff | Source | MoreRows | Show
"""The requests that the index answers."""
Request = Query | RunCommand

REQUEST: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="op")])
