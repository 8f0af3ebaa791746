"""What an evaluation stores in its folder. Every format here is at version 1."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from sleuth.errors import SleuthError
from sleuth.evaluation.questions import Target
from sleuth.evaluation.rubrics import GradedPoint, Point
from sleuth.llm.secrets import redact
from sleuth.llm.usage import Usage
from sleuth.research.events import Ongoing
from sleuth.research.result import Result

M = TypeVar("M", bound=BaseModel)
RESULTS = "results.jsonl"
UNREADABLE = "The grader's reply was unreadable."


class Setup(BaseModel):
    """What must stay the same for a folder's results to be comparable with each other."""

    version: Literal[1] = 1
    model: str | None
    judge_model: str | None
    grader_model: str | None
    embedding_model: str
    max_rounds: int
    max_tokens: int
    k: int
    repo: str | None
    lab: bool = False
    rubric: bool = False


class Record(BaseModel):
    """One question in one arm."""

    version: Literal[1] = 1
    id: str
    arm: str
    repository: str
    code: str = ""
    """A hash of the indexed files. A result for other code is not kept on resuming."""
    question: str
    reference: str | None = None
    rubric: list[Point] = []
    targets: list[Target] = []
    error: str | None = None
    """A provider's failure. Such a record has no metrics, and is tried again on resuming."""
    answered: bool = False
    """The arm came to its end, whatever became of the grading."""
    metrics: dict[str, float] = {}
    grade_reason: str | None = None
    points: list[GradedPoint] = []
    grader_usage: Usage = Usage()
    result: Result | None = None
    trace: list[Ongoing] = []


def append_line(path: Path, record: BaseModel) -> None:
    with path.open("a", encoding="utf-8", newline="\n") as file:
        file.write(redact(record.model_dump_json()) + "\n")
        file.flush()
        os.fsync(file.fileno())


def write_whole(path: Path, text: str, encoding: str = "utf-8") -> None:
    draft = path.with_name(f"{path.name}.draft")
    draft.write_text(text, encoding=encoding, errors="replace", newline="")
    draft.replace(path)


def write_lines(path: Path, records: Iterable[BaseModel]) -> None:
    write_whole(path, "".join(redact(record.model_dump_json()) + "\n" for record in records))


def read_lines(path: Path, model: type[M]) -> list[M]:
    """A last line that a kill cut short is dropped. Any other damage is an error."""
    lines = path.read_bytes().removeprefix(b"\xef\xbb\xbf").split(b"\n") if path.exists() else []
    records = []
    for number, line in enumerate(lines, 1):
        try:
            records += [model.model_validate(json.loads(line))] if line.strip() else []
        except (ValueError, ValidationError):
            if number < len(lines):
                raise SleuthError(
                    f"{path}, line {number}: damaged, or written by a newer Sleuth. "
                    "Remove that line, upgrade, or choose another folder."
                ) from None
    return records


def read_records(folder: Path) -> list[Record]:
    """The latest record of each question and arm."""
    return list({(r.id, r.arm): r for r in read_lines(folder / RESULTS, Record)}.values())
