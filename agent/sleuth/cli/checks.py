"""Tries each part of an installation for real, on a sample that is thrown away afterwards."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from sleuth.client import Sleuth, saved_runs
from sleuth.errors import SleuthError
from sleuth.llm.protocol import Message, Model, Reply, Request
from sleuth.llm.providers import choose_model, open_model
from sleuth.llm.text import whole_reply
from sleuth.resources import is_compiled
from sleuth.search.embedder import Embedder, model_folder
from sleuth.settings import Settings, load_settings

Status = Literal["ok", "warning", "failed"]
Finding = tuple[Status, str]

OLDEST_SQLITE = (3, 34)
_SMALL_WINDOW = 16_000
_GREETING = Request("", (Message("user", "Reply with the word OK."),), 16, False, effort="low")
_SAMPLE = {
    "tax.py": "def rate():\n    return 0.2\n\n\ndef total():\n    return rate()\n",
    "area.ts": "function side() { return 2 }\nfunction area() { return side() }\n",
    "ping.js": "function send() {}\nfunction ping() { send() }\n",
}
_CALLS = {
    ("tax.py::total", "tax.py::rate"),
    ("area.ts::area", "area.ts::side"),
    ("ping.js::ping", "ping.js::send"),
}


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    status: Status
    detail: str


def run_checks(
    sandbox: str | None = None, model: str | None = None, *, call_model: bool = False
) -> Iterator[Check]:
    settings = load_settings(sandbox=sandbox, model=model)
    with TemporaryDirectory() as scratch:
        repo = Path(scratch, "sample")
        repo.mkdir()
        for name, text in _SAMPLE.items():
            (repo / name).write_text(text)
        own: dict[str, Any] = {"home": Path(scratch, "home"), "include": (), "exclude": ()}
        own |= {"store_url": "", "state_url": ""}
        sleuth = Sleuth(repo, **(settings.model_dump() | own))
        yield _try("state", lambda: _state(settings))
        if settings.store_url:
            yield _try("store", lambda: _store(settings))
        yield _try("parsing", lambda: _parsing(sleuth))
        yield _try("embeddings", lambda: _embeddings(settings))
        yield _try("sandbox", lambda: _sandbox(sleuth))
        yield check_model(settings, call=call_model)


def check_model(settings: Settings, *, call: bool) -> Check:
    return _try("model", lambda: _model(settings, call))


def _try(name: str, check: Callable[[], Finding]) -> Check:
    try:
        return Check(name, *check())
    except SleuthError as error:
        return Check(name, "failed", str(error))


def _require_sqlite() -> None:
    found, cure = f"Python's SQLite {sqlite3.sqlite_version}", "Use another build of Python."
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise SleuthError(f"{found} is older than {'.'.join(map(str, OLDEST_SQLITE))}. {cure}")
    try:
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute("CREATE VIRTUAL TABLE words USING fts5(text)")
            database.execute("SELECT * FROM json_each('[]')")
    except sqlite3.OperationalError as error:
        raise SleuthError(f"{found} lacks a part that search needs ({error}). {cure}") from None


def _state(settings: Settings) -> Finding:
    _require_sqlite()
    with saved_runs(settings) as runs:
        runs.list(limit=1)
    return "ok", f"kept in {'PostgreSQL' if settings.state_url else settings.home}"


def _store(settings: Settings) -> Finding:
    from sleuth.workspace.published import stored_repositories

    count = len(stored_repositories(settings))
    return "ok", f"{settings.store_url} answers; repositories of {settings.tenant!r}: {count}"


def _parsing(sleuth: Sleuth) -> Finding:
    calls = {(row["from"], row["to"]) for row in sleuth.export() if row["kind"] == "calls"}
    if absent := _CALLS - calls:
        return "failed", f"The call in {min(absent)[0]} was not found. Reinstall Sleuth."
    build = ", with the compiled build" if is_compiled() else ""
    return "ok", f"found the calls in Python, TypeScript and JavaScript{build}"


def _embeddings(settings: Settings) -> Finding:
    if not settings.embeds:
        return "warning", "turned off, so search matches words only"
    if find_spec("onnxruntime") is None:
        return "warning", "ONNX Runtime is not installed, so search matches words only"
    embedder = Embedder(model_folder(settings.embedding_model, settings.home))
    asked, near, far = embedder.embed(["delete a file", "remove a document", "bake a cake"])
    if asked @ near <= asked @ far:
        return "failed", f"{settings.embedding_model} ranks wrongly. Choose another model."
    return "ok", f"{settings.embedding_model}, {len(asked)} dimensions"


def _sandbox(sleuth: Sleuth) -> Finding:
    report = sleuth.query('print(rag.scope().named("rate").callers().first().name)')
    if report.output != "total":
        return "failed", f"A program in {report.sandbox} gave: {report.error or report.output}"
    return "ok", " ".join([f"ran a program in {report.sandbox}.", *report.notes])


def _model(settings: Settings, call: bool) -> Finding:
    spec = choose_model(settings)
    if spec is None and call:
        return "failed", "No model is set. Set a provider's key, such as ANTHROPIC_API_KEY."
    if spec is None:
        return "warning", "none is set, so `ask` gives evidence and no answer"
    model = open_model(spec, settings)
    if not call:
        asyncio.run(model.close())
        return "ok", f"{model.name} is set up; a key is not tested unless you add --model"
    began = time.monotonic()
    reply = asyncio.run(_greet(model))
    if reply.finish not in ("complete", "length"):
        why = f" ({reply.detail})" if reply.detail else ""
        return "failed", f"{model.name} gave no text: {reply.finish}{why}. Choose another model."
    said = f"{model.name} replied in {time.monotonic() - began:.1f} s"
    said += f"; its window is taken to be {model.context_tokens:,} tokens"
    if model.context_tokens < _SMALL_WINDOW:
        return "warning", f"{said}, which holds little code. Load it with a larger one."
    if reply.usage.cost_usd is None:
        said += "; its price is unknown, and SLEUTH_PRICES can give one"
    return "ok", said


async def _greet(model: Model) -> Reply:
    try:
        return await whole_reply(model, _GREETING)
    finally:
        await model.close()
