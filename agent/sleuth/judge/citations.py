"""Checks each citation against what the model was shown, and later against the code as it is."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from posixpath import join, normpath

from sleuth.judge.references import Reference, find_references, read_citations
from sleuth.judge.staleness import with_digest
from sleuth.judge.verdict import Citation
from sleuth.query.clipping import clip, clip_middle
from sleuth.query.corpus import Corpus
from sleuth.query.evidence import Evidence, SeenReceipt
from sleuth.query.render.blocks import summarise
from sleuth.query.render.page import numbered
from sleuth.query.rows import Found, Hit, Overview, Row, local_name

_LISTED_CHARS = 2_500
_MAP_CHARS = 4_000
_DIFF_CHARS = 16_000
_EARLIER_RUNS = "\nEarlier in the same lab:\n"
_PROGRAM = "\nThe program:\n"
_EARLIER_RUNS_CHARS = 4_000
_LEAST_RUN_CHARS = 400
_MAX_PARTS = 4


class Verifier:
    def __init__(self, corpus: Corpus, evidence: Evidence | None, folder: str = "") -> None:
        """With no evidence, as for a text from elsewhere, any lines that exist may be cited.

        Its paths may be relative to the `folder` that holds it.
        """
        self._folder = folder
        self._corpus = corpus
        self._any_lines = evidence is None
        self._evidence = evidence or Evidence()

    def references(self, answer: str) -> list[Reference]:
        return [
            replace(each, citations=tuple(self._verified(c, answer) for c in each.citations))
            for each in find_references(answer, self._exists)
            if not self._any_lines or all(cited.file for cited in each.citations)
        ]

    def read(self, labels: str) -> list[Citation]:
        return [self._verified(cited) for cited in read_citations(labels, self._exists)]

    def lines(self, name: str, start: int, end: int) -> Citation:
        paths = self._paths(name)
        paths = [path for path in paths if self._evidence.lines.get(path)] or paths
        file = paths[0] if len(paths) == 1 else name
        shown = self._shown(file, start, end)
        part = self._corpus.part(file, shown[0] if shown else start)
        cited = Citation(
            kind="lines",
            verified=bool(shown),
            file=file,
            start_line=start,
            end_line=end,
            cell=part.number if part and part.unit == "cell" else None,
            page=part.number if part and part.unit == "page" else None,
            within=within(self._corpus, file, shown),
            text="\n".join(numbered(self._corpus.lines(file), shown)),
        )
        return with_digest(cited, self._corpus)

    def shown_parts(self, cited: Citation) -> list[Citation]:
        """For a range with gaps, what was shown of it, if that is its ends and most of the rest."""
        file, start, end = cited.file or "", cited.start_line or 0, cited.end_line or 0
        seen = self._evidence.lines.get(file, set())
        if cited.verified or not {start, end} <= seen:
            return []
        lines = self._corpus.lines(file)
        written = [number for number in range(start, end + 1) if lines[number - 1].strip()]
        runs = [list(run) for is_seen, run in groupby(written, seen.__contains__) if is_seen]
        if len(runs) > _MAX_PARTS or 2 * sum(map(len, runs)) <= len(written):
            return []
        return [self.lines(file, run[0], run[-1]) for run in runs]

    def _exists(self, name: str) -> bool:
        return bool(self._paths(name))

    def _paths(self, name: str) -> list[str]:
        ending = self._corpus.paths_ending
        return ending(name) or (ending(normpath(join(self._folder, name))) if self._folder else [])

    def _verified(self, written: Citation, answer: str = "") -> Citation:
        if written.file:
            return self.lines(written.file, written.start_line or 0, written.end_line or 0)
        if written.sha:
            text = self._commit(written.sha)
        elif written.kind == "run":
            text = self._run(written.label)
        else:
            text = _account(self._evidence.receipts.get(written.label), answer)
        return written.model_copy(update={"verified": bool(text), "text": text})

    def _shown(self, file: str, start: int, end: int) -> list[int]:
        """The cited lines, if all were shown. A range may span blanks and a folded docstring."""
        seen, lines = self._evidence.lines.get(file, set()), self._corpus.lines(file)
        if not 1 <= start <= end <= len(lines):
            return []
        written = [number for number in range(start, end + 1) if lines[number - 1].strip()]
        if self._any_lines:
            return written
        folded = self._evidence.folded.get(file, set())
        if not written or not {written[0], written[-1]} <= seen or set(written) - seen - folded:
            return []
        return [number for number in written if number in seen]

    def _commit(self, sha: str) -> str:
        shown = [full for full in self._evidence.commits if full.startswith(sha)]
        if len(shown) != 1:
            return ""
        diff = clip(self._evidence.diffs.get(shown[0], ""), _DIFF_CHARS)
        return f"{self._evidence.commits[shown[0]]}\n{diff}".strip()

    def _run(self, id: str) -> str:
        """The lab keeps its files, so an earlier run may have written what this one executes."""
        runs = self._evidence.runs
        if id not in runs:
            return ""
        before = list(runs.values())[: list(runs).index(id)]
        if not before:
            return runs[id].account()
        told = []
        for run in before:
            wrote = (f"It wrote {path}:\n{text}" for path, text in run.files.items())
            text = "\n".join([f"$ {run.command}", *wrote])
            text = clip_middle(text, max(_EARLIER_RUNS_CHARS // len(before), _LEAST_RUN_CHARS))
            told.append(f"[{run.id}] " + text.replace("\n", "\n  "))
        return runs[id].account() + _EARLIER_RUNS + "\n".join(told)


def without_runs(account: str, known: set[str]) -> str:
    """A run's account, less the earlier runs that are `known`. The rest are added to those."""
    own, mark, earlier = account.rpartition(_EARLIER_RUNS)
    if not mark:
        return account
    told = {text[1:].partition("]")[0]: text for text in re.split(r"\n(?=\S)", earlier)}
    new = [text for id, text in told.items() if id not in known]
    known.update(told)
    return own + (mark + "\n".join(new) if new else "")


def without_program(label: str, account: str, known: dict[str, str]) -> str:
    """A receipt's account, less its program if another's had that. `known` says whose."""
    own, mark, program = account.partition(_PROGRAM)
    first = known.setdefault(program, label) if mark else label
    return account if first == label else f"{own}\nIts program is that of {first}."


def within(corpus: Corpus, file: str, lines: list[int]) -> str | None:
    """The scopes, cells or pages that hold the lines."""
    if parts := dict.fromkeys(filter(None, (corpus.part(file, n) for n in lines))):
        names = [f"{part.unit} {part.number}" for part in parts]
        return ", ".join(names) if len(names) > 1 else None
    owners = (corpus.owner(file, line) for line in lines[:1] + lines[-1:])
    names = [f"{scope.kind} {local_name(scope)}" for scope in owners if scope.kind != "module"]
    return " to ".join(dict.fromkeys(names)) or None


def _account(seen: SeenReceipt | None, answer: str) -> str:
    """The host's record of a query; with the program, if that printed figures of its own."""
    if seen is None:
        return ""
    parts = [str(seen.receipt), _listed(seen.receipt.rows, answer)]
    if not seen.receipt.total_is_exact:
        parts.append("This result was cut: there may be more than it counts.")
    if seen.printed_from_cut:
        parts.append("The program had only a part of some result, so its tallies are no totals.")
    if seen.printed:
        parts += [_PROGRAM.strip(), clip_middle(seen.program, 1_500)]
        parts += ["It computed and printed:", clip_middle(seen.printed, 1_000)]
    return "\n".join(filter(None, parts))


def _listed(rows: Sequence[Row], answer: str) -> str:
    """Where not all rows fit, those that the answer names come first."""
    said = set(re.findall(r"\w+", answer))

    def is_named(row: Row) -> bool:
        return isinstance(row, Found | Hit) and row.scope.name in said

    listed = "\n".join(map(summarise, rows))
    if len(listed) > _LISTED_CHARS:
        listed = "\n".join(map(summarise, sorted(rows, key=is_named, reverse=True)))
    is_map = any(isinstance(row, Overview) for row in rows)
    return clip(listed, _MAP_CHARS if is_map else _LISTED_CHARS)
