"""Writes `summary.json`, `results.csv` and `report.html`."""

import csv
import io
import re
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from sleuth.evaluation.records import Record, write_whole
from sleuth.evaluation.summary import METRICS, Summary, spelled
from sleuth.llm.secrets import redact

_BINS = 12
_UNSEEN = re.compile("[\0-\b\v\f\x0e-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")


def write_outputs(folder: Path, summary: Summary, records: list[Record]) -> None:
    write_whole(folder / "summary.json", redact(summary.model_dump_json(indent=2)) + "\n")
    # The mark makes Excel read UTF-8.
    write_whole(folder / "results.csv", _visible(redact(_table(records))), "utf-8-sig")
    write_whole(folder / "report.html", _visible(redact(_page(summary, records))))


def _visible(text: str) -> str:
    """Control and direction characters could hide or reorder what a reader sees."""
    return _UNSEEN.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def _table(records: list[Record]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["id", "arm", "repository", "question", "answer", "error", *METRICS])
    for record in records:
        answer = record.result.answer if record.result else None
        cells = (record.id, record.arm, record.repository, record.question, answer, record.error)
        writer.writerow([*map(_as_text, cells), *map(record.metrics.get, METRICS)])
    return text.getvalue()


def _as_text(cell: str | None) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    cell = cell or ""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _page(summary: Summary, records: list[Record]) -> str:
    templates = Environment(
        loader=PackageLoader("sleuth.evaluation", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    present = {name for arm in summary.arms.values() for name in arm.metrics}
    metrics = {name: metric for name, metric in METRICS.items() if name in present}
    return templates.get_template("report.html.j2").render(
        summary=summary,
        records=records,
        metrics=metrics,
        spelled=spelled,
        histograms={name: _histogram(records, name) for name in metrics if name != "correct"},
    )


def _histogram(records: list[Record], metric: str) -> tuple[float, dict[str, list[int]]]:
    """The top of the scale, and each arm's counts from zero up to it."""
    values = [(r.arm, r.metrics[metric]) for r in records if metric in r.metrics]
    top = 1.0 if METRICS[metric].is_score else max(value for _, value in values) or 1.0
    counts = {arm: [0] * _BINS for arm, _ in values}
    for arm, value in values:
        counts[arm][min(_BINS - 1, int(value / top * _BINS))] += 1
    return top, counts
