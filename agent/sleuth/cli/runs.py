"""`sleuth runs`: the saved traces."""

from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sleuth.cli.options import Json
from sleuth.cli.terminal import console, out, out_json, say
from sleuth.client import saved_runs
from sleuth.settings import load_settings

if TYPE_CHECKING:
    from sleuth.state.runs import Run, Runs

app = typer.Typer(help="List, show, mark and delete saved runs.")

RunId = Annotated[str, typer.Argument(metavar="ID", help="A run's id, or the start of one.")]
Limit = Annotated[int, typer.Option(min=1, help="How many, newest first.")]


@app.callback(invoke_without_command=True)
def _default(context: typer.Context, limit: Limit = 20, as_json: Json = False) -> None:
    if context.invoked_subcommand is None:
        list_runs(limit, as_json)


@app.command("list")
def list_runs(limit: Limit = 20, as_json: Json = False) -> None:
    """List saved runs."""
    with open_runs() as runs:
        found = runs.list(limit=limit + 1)
    if len(found) > limit:
        say(f"These are the newest {limit}; --limit shows more.")
    if as_json:
        out_json([_record(run, "result") for run in found[:limit]])
        return
    for run in found[:limit]:
        when = run.started_at.astimezone().strftime("%Y-%m-%d %H:%M")
        question = " ".join(run.question.split())[:70]
        mark = f"  [{run.mark}]" if run.mark else ""
        out(f"{run.id}  {when}  {run.status:9}  {Path(run.repository).name}  {question}{mark}")
    if not found:
        say("No runs are saved yet.")


@app.command()
def show(run_id: RunId, as_json: Json = False) -> None:
    """Show a run: its programs, their results and the answer."""
    from sleuth.cli.answer import print_result
    from sleuth.cli.watch import log
    from sleuth.research.result import Result
    from sleuth.runs.events import EVENT

    with open_runs() as runs:
        run = runs.get(run_id)
        events = runs.events(run.id)
    if as_json:
        out_json({**_record(run), "events": events})
        return
    marked = f" · marked {run.mark}" if run.mark else ""
    out(f"{run.question}\n{run.repository} · {run.status}{marked}\n")
    if run.result is None or run.result.get("model"):
        notes = run.result.get("notes", []) if run.result else []
        for event in map(EVENT.validate_python, events):
            if not (event.type == "notice" and event.text in notes):
                log(console(), event, verbose=True)
        out("")
    if run.result:
        root = Path(run.repository)
        result = Result.model_validate(run.result)
        print_result(result, root if root.is_absolute() else None, everything=True)


@app.command()
def mark(
    run_id: RunId,
    mark: Annotated[Literal["good", "bad", "none"], typer.Argument(help="`none` takes it off.")],
) -> None:
    """Good ranks a run's programs first as examples, and bad removes them."""
    with open_runs() as runs:
        run = runs.get(run_id)
        runs.mark(run.id, None if mark == "none" else mark)
    say(f"Run {run.id} is {'not marked' if mark == 'none' else f'marked {mark}'}.")


@app.command()
def delete(run_id: RunId) -> None:
    """Delete a run, its trace and its example."""
    with open_runs() as runs:
        run = runs.get(run_id)
        runs.delete(run.id)
    say(f"Deleted run {run.id}.")


def open_runs() -> "AbstractContextManager[Runs]":
    return saved_runs(load_settings())


def _record(run: "Run", *without: str) -> dict[str, object]:
    times = {"started_at": run.started_at, "finished_at": run.finished_at}
    record = asdict(run) | {name: time and time.isoformat() for name, time in times.items()}
    if run.result:
        record["result"] = {name: v for name, v in run.result.items() if name != "checkpoint"}
    return {name: value for name, value in record.items() if name not in without}
