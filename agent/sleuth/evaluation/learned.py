"""The only ways in which an evaluation touches the user's examples: the arm, and `--learn`."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from sleuth.errors import UsageError
from sleuth.evaluation.records import Record, read_lines, write_lines
from sleuth.llm.secrets import redact, redacted_json
from sleuth.research.approach import Example
from sleuth.research.events import Code, Results
from sleuth.runs.learning import learn, lesson_of, nearest
from sleuth.state.runs import Runs
from sleuth.workspace.workspace import Workspace


class _Offer(BaseModel):
    version: Literal[1] = 1
    id: str
    examples: list[Example]


def offers(
    out: Path, questions: Mapping[str, tuple[str, Workspace]], runs: Runs
) -> dict[str, list[Example]]:
    """Each question's examples, by id. They are chosen once: a resumed run replays by request."""
    path = out / "examples.jsonl"
    chosen = {offer.id: offer.examples for offer in read_lines(path, _Offer)}
    for id, (text, workspace) in questions.items():
        if id not in chosen:
            known = runs.examples(workspace.label).list()
            chosen[id] = nearest(text, known, workspace.semantic())
    if not any(chosen.values()):
        raise UsageError(
            "No learned example is near any of these questions, so `learned` would repeat `loop`. "
            "Run similar questions with --learn first."
        )
    write_lines(path, [_Offer(id=id, examples=examples) for id, examples in chosen.items()])
    return chosen


def learn_from(records: Iterable[tuple[Record, Workspace]], runs: Runs) -> int:
    """How many taught something. Each is saved as a run, to be read, marked or deleted as one."""
    taught = 0
    for record, workspace in records:
        if record.result is None or record.error or record.arm == "tools":
            continue
        # The same answer gets the same id, so that learning it again undoes no bad mark.
        key = ascii((workspace.label, record.result.run_id)).encode()
        result = record.result.model_copy(update={"run_id": hashlib.sha256(key).hexdigest()[:12]})
        result.programs, result.lesson_question = _programs(record), record.question
        if not lesson_of(result):
            continue
        if not runs.find(result.run_id):
            runs.start(result.run_id, workspace.label, redact(record.question), result.model)
            runs.append(result.run_id, *map(redacted_json, record.trace))
            runs.finish(result.run_id, "done", redacted_json(result))
        learn(runs.examples(workspace.label), result)
        taught += 1
    return taught


def _programs(record: Record) -> list[str]:
    """From the trace, as a stored result has none."""
    ran = {(e.specialist, e.round) for e in record.trace if isinstance(e, Results) and not e.error}
    return [e.code for e in record.trace if isinstance(e, Code) and (e.specialist, e.round) in ran]
