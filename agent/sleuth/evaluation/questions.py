"""A question set, read and checked before anything is spent."""

import hashlib
import json
import re
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from sleuth.errors import SleuthError, checked_text
from sleuth.evaluation.rows import BadRowError, read_rows
from sleuth.evaluation.rubrics import Point, read_rubric

MAX_QUESTIONS = 20_000
CATALOGUE = "repos.json"
"""Beside a question file, it says which repository each file's name stands for."""

_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv")
_COLUMNS = {
    "question": ("question", "query"),
    "answer": ("answer", "reference", "reference_answer", "expected_answer"),
    "files": ("files", "file", "gold_files", "gold_file", "gold", "relevant", "secondary"),
    "symbols": ("symbols", "symbol", "gold_symbols", "gold_symbol"),
    "rubric": ("rubric",),
    "repository": ("repository", "repo"),
    "commit": ("commit", "revision"),
}
_QUIETLY_IGNORED = ("id", "category", "related", "seed")
_ABSENT = ("", "n/a", "na", "null", "none", "nan", "-")
_PLACE = re.compile(r"(?:\./)?(.+?)(?:(?::L?|#L)(\d+)(?:C\d+)?(?:[-\u2013]L?(\d+)(?:C\d+)?)?)?")


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Target(_Frozen):
    """A gold file, perhaps with lines, or a gold symbol."""

    path: str | None = None
    start_line: int | None = None
    end_line: int | None = None
    symbol: str | None = None


class Origin(_Frozen):
    """Where the code is. With no `source` or `package`, it is the working tree."""

    name: str = ""
    source: str | None = None
    commit: str | None = None
    folder: str = ""
    """The only part to index. Gold paths are still relative to the whole."""
    package: str | None = None
    """An installed Python package, as `name==version`."""


class Question(_Frozen):
    text: str
    answer: str | None = None
    rubric: tuple[Point, ...] = ()
    targets: tuple[Target, ...] = ()
    origin: Origin = Origin()
    place: str = ""
    """The file and line that it came from."""

    @property
    def id(self) -> str:
        """The same wherever the row moves to, and on whichever machine."""
        # Without a rubric, the id must be the one that stored results have.
        unused = {} if self.rubric else {"rubric": True}
        content = self.model_dump_json(exclude={"place": True, "origin": {"source"}, **unused})
        return hashlib.sha256(content.encode()).hexdigest()[:12]


def question_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return [p for p in sorted(path.iterdir()) if p.suffix in _SUFFIXES and p.name != CATALOGUE]


def read_questions(path: Path) -> tuple[list[Question], list[str]]:
    """The questions of a file, or of every such file in a folder; and notes for the user."""
    questions: dict[str, Question] = {}
    notes = []
    known = {*_QUIETLY_IGNORED, *(name for names in _COLUMNS.values() for name in names)}
    for file in question_files(path):
        origin, rows = _catalogued(file), read_rows(file, _COLUMNS["question"])
        if len(questions) + len(rows) > MAX_QUESTIONS:
            raise SleuthError(f"{path} has over {MAX_QUESTIONS:,} questions. Split it.")
        for line, row in rows:
            try:
                question = _question(row, origin, file, line)
            except (SleuthError, ValueError) as error:
                raise BadRowError(file, line, " ".join(str(error).split())[:200]) from None
            first = questions.setdefault(question.id, question)
            if first is not question:
                notes.append(f"{question.place} repeats {first.place}, and is asked once.")
        if unknown := sorted({name for _, row in rows for name in row} - known):
            notes.append(f"{file.name}: these columns are ignored: {', '.join(unknown)}.")
    if not questions:
        raise SleuthError(f"{path} holds no question. Add a row.")
    return list(questions.values()), notes


def _catalogued(file: Path) -> Origin:
    catalogue = file.with_name(CATALOGUE)
    for line, row in read_rows(catalogue, ["name"]) if catalogue.is_file() else []:
        if row.get("name") == file.stem:
            try:
                return Origin(
                    name=file.stem,
                    source=_text(row, "url"),
                    commit=_text(row, *_COLUMNS["commit"]),
                    folder=(_text(row, "benchmark_root") or "").strip("/"),
                    package=_text(row, "package"),
                )
            except ValueError as error:
                raise BadRowError(catalogue, line, str(error)) from None
    return Origin()


def _question(row: dict[str, object], origin: Origin, file: Path, line: int) -> Question:
    if source := _text(row, *_COLUMNS["repository"]):
        beside = file.parent / source
        name = re.split(r"[/:\\]", source.rstrip("/").removesuffix(".git"))[-1]
        origin = Origin(name=name, source=str(beside.resolve()) if beside.is_dir() else source)
    if commit := _text(row, *_COLUMNS["commit"]):
        origin = origin.model_copy(update={"commit": commit})
    targets = [_file(item) for name in _COLUMNS["files"] for item in _items(row, name)]
    targets += [_symbol(item) for name in _COLUMNS["symbols"] for item in _items(row, name)]
    return Question(
        text=checked_text(_text(row, *_COLUMNS["question"]) or "", "question"),
        answer=_text(row, *_COLUMNS["answer"]),
        rubric=read_rubric(row.get("rubric")),
        targets=tuple(dict.fromkeys(targets)),
        origin=origin,
        place=f"{file.name}:{line}",
    )


def _text(row: dict[str, object], *names: str) -> str | None:
    for name in names:
        value = row.get(name)
        if isinstance(value, list | dict):
            raise ValueError(f"{name!r} must be text.")
        if (
            value is not None
            and (text := str(value).strip())
            and text.lower() not in ("n/a", "nan")
        ):
            return text.encode(errors="replace").decode()
    return None


def _items(row: dict[str, object], name: str) -> list[object]:
    value = row.get(name)
    if isinstance(value, str) and re.match(r"""\s*\[\s*["'{\]]""", value):
        value = json.loads(value if '"' in value else value.replace("'", '"'))
    if isinstance(value, str):
        value = [part.strip() for part in re.split(r"[;,|\n]", value)]
    items = value if isinstance(value, list) else [value]
    return [item for item in items if str(item).strip().lower() not in _ABSENT]


def _file(item: object) -> Target:
    if isinstance(item, dict) and isinstance(path := item.get("path") or item.get("file"), str):
        start, end = item.get("start_line"), item.get("end_line")
    elif isinstance(item, str) and (match := _PLACE.fullmatch(_bare(item).replace("\\", "/"))):
        path, start, end = match.groups()
    else:
        raise ValueError(f"A gold file is a path, or path:start-end, and not {item!r}.")
    return Target(path=path, start_line=start, end_line=end or start)


def _symbol(item: object) -> Target:
    if not isinstance(item, str):
        raise ValueError(f"A gold symbol is a name, and not {item!r}.")
    return Target(symbol=_bare(item).removesuffix("()").replace("::", "."))


def _bare(item: str) -> str:
    return item.replace("`", "").strip()
