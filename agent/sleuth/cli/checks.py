"""Tries each part of an installation for real, on a sample that is thrown away afterwards."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from sleuth.client import Sleuth, saved_runs
from sleuth.errors import SleuthError
from sleuth.llm.providers import choose_model, open_model
from sleuth.search.embedder import Embedder, model_folder
from sleuth.settings import Settings, load_settings

Status = Literal["ok", "warning", "failed"]
Finding = tuple[Status, str]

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


def run_checks(sandbox: str | None = None) -> Iterator[Check]:
    settings = load_settings(sandbox=sandbox)
    with TemporaryDirectory() as scratch:
        repo = Path(scratch, "sample")
        repo.mkdir()
        for name, text in _SAMPLE.items():
            (repo / name).write_text(text)
        own = {"home": Path(scratch, "home"), "include": (), "exclude": (), "store_url": ""}
        own["state_url"] = ""
        sleuth = Sleuth(repo, **(settings.model_dump() | own))
        yield _try("state", lambda: _state(settings))
        if settings.store_url:
            yield _try("store", lambda: _store(settings))
        yield _try("parsing", lambda: _parsing(sleuth))
        yield _try("embeddings", lambda: _embeddings(settings))
        yield _try("sandbox", lambda: _sandbox(sleuth))
        yield _try("model", lambda: _model(settings))


def _try(name: str, check: Callable[[], Finding]) -> Check:
    try:
        return Check(name, *check())
    except SleuthError as error:
        return Check(name, "failed", str(error))


def _state(settings: Settings) -> Finding:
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
    return "ok", "found the calls in Python, TypeScript and JavaScript"


def _embeddings(settings: Settings) -> Finding:
    if not settings.embeds:
        return "warning", "turned off, so search matches words only"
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


def _model(settings: Settings) -> Finding:
    spec = choose_model(settings)
    if spec is None:
        return "warning", "none is set, so `ask` gives evidence and no answer"
    model = open_model(spec, settings)
    asyncio.run(model.close())
    return "ok", f"{model.name} is set up; no reply was requested, so a key is not tested"
