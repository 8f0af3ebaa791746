"""Writes a program's output to a budget, from the store, and records what was shown."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from sleuth.graph import Scope
from sleuth.query.clipping import clip, clip_middle
from sleuth.query.corpus import Corpus
from sleuth.query.evidence import Evidence, SeenReceipt
from sleuth.query.render.blocks import Block, block_of
from sleuth.query.render.budget import MARKER_CHARS, MAX_LINE_CHARS, LineBudget, Relevance
from sleuth.query.render.runs import run_texts, without_outputs
from sleuth.query.rows import Found, Hit, Receipt, Row, Run

_MAX_RECEIPTS = 12


@dataclass(slots=True)
class Showing:
    """One call of `show`."""

    rows: Sequence[Row]
    receipts: list[Receipt]
    source: bool = True
    around: int = 0
    blocks: list[Block] = field(default_factory=list)


def numbered(lines: Sequence[str], numbers: Iterable[int]) -> list[str]:
    """Lines with their numbers. Blank ones say nothing; indents let excerpts be read together."""
    kept = [(n, lines[n - 1].rstrip()) for n in sorted(numbers) if lines[n - 1].strip()]
    return [f"{number} {clip(text, MAX_LINE_CHARS)}" for number, text in kept]


def _with_gaps(lines: Sequence[str], numbers: set[int]) -> list[str]:
    """Blank lines are left out too, so a jump in the numbers alone could read as one range."""
    written = sorted(number for number in numbers if lines[number - 1].strip())
    texts = numbered(lines, written)
    for at in range(len(written) - 1, 0, -1):
        if any(line.strip() for line in lines[written[at - 1] : written[at] - 1]):
            texts.insert(at, "…")
    return texts


def _namesake_modules(rows: Sequence[Row]) -> set[Scope]:
    """Beside a function of its name, a module is not meant if it holds that, or is one of several.

    Each file of a Go package bears the package's name.
    """
    scopes = [row.scope for row in rows if isinstance(row, Found)]
    inner = {(scope.name, scope.file) for scope in scopes if scope.kind != "module"}
    names = {name for name, _ in inner}
    modules = {scope for scope in scopes if scope.kind == "module" and scope.name in names}
    return {scope for scope in modules if len(modules) > 1 or (scope.name, scope.file) in inner}


class Page:
    """The output of one program; or with none, of the opening query."""

    def __init__(
        self,
        corpus: Corpus,
        evidence: Evidence,
        budget: int,
        program: str = "",
        *,
        quote_prints: bool = True,
    ) -> None:
        """A model must be able to tell prints from evidence; a person's are left as they are."""
        self._quote = "> " if quote_prints else ""
        self._corpus = corpus
        self._evidence = evidence
        self._room = budget
        self._named: dict[str, Receipt] = {}
        self._program = program
        self._allocation = LineBudget(corpus, evidence, is_opening=not program)

    def render(
        self,
        output: Sequence[str | Showing | Run],
        receipts: Sequence[Receipt],
        relevance: Relevance | None,
    ) -> str:
        showings = [item for item in output if isinstance(item, Showing)]
        runs = [item for item in output if isinstance(item, Run)]
        if self._quote:
            output = [without_outputs(i, runs) if isinstance(i, str) else i for i in output]
        prints = [item for item in output if isinstance(item, str)]
        shown = {receipt.id: receipt for showing in showings for receipt in showing.receipts}
        unshown = [receipt for receipt in receipts if receipt.id not in shown and self._quote]
        self._name([*shown.values()], self._room // 4)
        footer = self._name(unshown[:_MAX_RECEIPTS], self._room // 8)
        ran = run_texts(runs, self._room * 2 // 3 if showings or prints else self._room)
        self._room -= sum(map(len, ran.values()))
        self._evidence.runs.update({run.id: run for run in runs})
        print_share = min(
            1.0, max(0, self._room) / (3 if showings else 1) / max(1, sum(map(len, prints)))
        )
        self._room -= int(sum(map(len, prints)) * print_share)
        self._make_blocks(showings)
        self._allocation.share((showing.blocks for showing in showings), self._room, relevance)

        blocks, printed = [], []
        announced: set[str] = set()
        dropped_prints = 0
        for item in output:
            if isinstance(item, Showing):
                blocks += self._showing_lines(item, announced)
            elif isinstance(item, Run):
                blocks += ["", ran[item.id]]
            elif print_share < 1 and len(item) * print_share < MARKER_CHARS:
                dropped_prints += len(item)
            elif item.strip():
                printed.append(clip_middle(item.rstrip("\n"), int(len(item) * print_share)))
                blocks += [self._quote + line for line in printed[-1].split("\n")]
        if dropped_prints:
            blocks.append(f"[… {dropped_prints:,} printed characters cut …]")
        blocks += [f"Not shown: {receipt}" for receipt in footer]
        if unlisted := len(shown) + len(unshown) - len(self._named):
            blocks.append(f"[… the receipts of {unlisted} more queries are not listed …]")
        if lost := sum(len(s.rows) for s in showings if not self._is_mentioned(s)):
            blocks.append(f"[… {lost} more results were not shown for lack of room …]")
        from_cut = bool(printed) and any(receipt.cut for receipt in receipts)
        for receipt in self._named.values():
            self._evidence.receipts[receipt.id] = SeenReceipt(
                receipt, self._program, "\n".join(printed), from_cut
            )
        return "\n".join(blocks).strip("\n")

    def _name(self, receipts: list[Receipt], room: int) -> list[Receipt]:
        """Take as many receipts as fit, and always one."""
        named: list[Receipt] = []
        for receipt in receipts:
            cost = len(str(receipt)) + MARKER_CHARS
            if named and cost > room:
                break
            room, self._room = room - cost, self._room - cost
            named.append(self._named.setdefault(receipt.id, receipt))
        return named

    def _make_blocks(self, showings: list[Showing]) -> None:
        most = max(1, self._room // MARKER_CHARS // max(1, len(showings)))
        rows = [row for showing in showings for row in showing.rows[:most]]
        files = [row.scope.file for row in rows if isinstance(row, Found | Hit) and row.scope.file]
        self._corpus.load_lines(files)
        for showing in showings:
            words = " ".join(receipt.filter_words for receipt in showing.receipts[:3])
            incidental = _namesake_modules(showing.rows[:most])
            for row in showing.rows[:most]:
                source = showing.source and not (isinstance(row, Found) and row.scope in incidental)
                block = block_of(row, self._corpus, source=source, around=showing.around)
                block.filter_words = words
                last = showing.blocks[-1] if showing.blocks else None
                if isinstance(row, Hit) and last and last.takes_hit(block):
                    last.brief += block.brief
                    last.rest = sorted({*last.rest, *block.rest})
                    last.rows += 1
                else:
                    showing.blocks.append(block)

    def _is_mentioned(self, showing: Showing) -> bool:
        return any(block in self._allocation.granted for block in showing.blocks)

    def _showing_lines(self, showing: Showing, announced: set[str]) -> list[str]:
        receipts = [r for r in showing.receipts if r.id in self._named and r.id not in announced]
        announced.update(receipt.id for receipt in receipts)
        lines = ["", *map(str, receipts)] if receipts else []
        if len(receipts) == 1 and len(showing.rows) < len(receipts[0].rows):
            lines[-1] += f" Picked for showing: {len(showing.rows)}."
        blocks = [block for block in showing.blocks if block in self._allocation.granted]
        for previous, block in zip([None, *blocks], blocks, strict=False):
            same_file = previous is not None and previous.file == block.file and not block.span
            is_terse = same_file and bool(self._quote and block.scope)
            heading, *body = self._block_lines(block, is_terse=is_terse)
            same_place = same_file and previous and previous.title == block.title
            lines += ["…" if same_place and body else heading, *body]
        if blocks and (left := len(showing.rows) - sum(block.rows for block in blocks)):
            lines.append(f"[… {left} more not shown for lack of room; narrow the query …]")
        return lines

    def _block_lines(self, block: Block, *, is_terse: bool) -> list[str]:
        if block.commit:
            self._evidence.commits[block.commit] = block.title
        if not block.file:
            return [block.title, *self._remarks(block)]
        evidence, texts = self._evidence, self._corpus.lines(block.file)
        granted = self._allocation.granted[block]
        absent = (
            self._allocation.unseen(block, range(block.span[0], block.span[1] + 1))
            if block.span
            else []
        )
        whole = all(line in block.folded or not texts[line - 1].strip() for line in absent)
        evidence.lines[block.file].update(granted)
        if block.scope:
            guess = block.strength is not None or not block.span or not block.rest
            evidence.add_scope(block.scope, block.score, guess=guess)
        if block.is_one_line:
            line = block.brief[0]
            evidence.lines[block.file].add(line)
            source = clip(texts[line - 1].strip(), MAX_LINE_CHARS)
            return [f"{block.file}:{line} {block.title}: {source}"]
        lines = [self._heading(block, whole=whole, is_terse=is_terse)]
        if not granted and block.brief:
            lines[0] += " (shown elsewhere)" if whole else " (only parts shown elsewhere)"
        lines += self._remarks(block)
        if granted - set(block.brief):
            return lines + self._body(block)
        lines += _with_gaps(texts, granted)
        was_asked = block.span and block.strength is None and self._program
        if was_asked and not whole and self._allocation.unseen(block, block.rest):
            lines.append("[… its source did not fit in this round …]")
        return lines

    def _remarks(self, block: Block) -> list[str]:
        lines = []
        for text, file, at in block.remarks:
            lines.append(f"  {text}")
            if at:
                lines += [f"  {line}" for line in numbered(self._corpus.lines(file), at)]
                self._evidence.lines[file].update(at)
        return lines

    def _body(self, block: Block) -> list[str]:
        """The granted lines, with a marker for each gap. An outline's gaps speak for themselves."""
        texts, granted = self._corpus.lines(block.file), self._allocation.granted[block]
        wanted = sorted(
            n for n in {*granted, *block.brief, *block.rest, *block.folded} if texts[n - 1].strip()
        )

        if not block.span:  # hits, whose surroundings may not meet
            wanted = [n for n in range(min(granted), max(granted) + 1) if texts[n - 1].strip()]

        def state(line: int) -> str:
            if line in granted:
                return ""
            if not self._allocation.unseen(block, [line]):
                return "shown elsewhere"
            return "docstring folded" if line in block.folded else "not shown"

        shown: list[int] = []
        markers: list[tuple[int, str]] = []
        for gap, run in ((gap, list(run)) for gap, run in groupby(wanted, state)):
            # A line or two again costs no more than a marker, and reads better.
            if not gap or (gap == "shown elsewhere" and len(run) <= 2 and not block.outline):
                shown += run
            elif not block.outline:
                markers.append((len(shown), f"[… {run[0]} to {run[-1]}: {gap} …]"))
            if gap == "docstring folded":
                self._evidence.folded[block.file].update(run)
        body = numbered(texts, shown)
        for place, marker in reversed(markers):
            body.insert(place, marker)
        for gap, count in Counter(map(state, wanted)).items() if block.outline else ():
            if gap:
                body.append(f"[… {count} more lines of the outline: {gap} …]")
        return body

    def _heading(self, block: Block, *, whole: bool, is_terse: bool) -> str:
        """A range is written as a citation only when all of it can be cited.

        A terse heading leaves out the path of the block above, for which a model would pay again.
        """
        if not block.file:
            return block.title
        start, end = block.span or (block.brief[0], block.brief[0])
        granted = self._allocation.granted[block]
        if not is_terse:
            place = f"{block.file}:{start}" + (f"-{end}" if whole and end > start else "")
        elif not granted:
            place = f"line {start}"
        else:
            place = "" if block.title else "at top level"
        shown = granted or {start}
        parts = dict.fromkeys(
            filter(None, (self._corpus.part(block.file, n) for n in sorted(shown)))
        )
        extras = [
            f"{p.unit} {p.number}" + (f" from line {p.start_line}" if len(parts) > 1 else "")
            for p in parts
        ]
        extras += [] if whole else [f"ends at {end}"]
        title = " ".join(
            filter(None, ["#", place, block.title + ", as an outline" * block.outline])
        )
        return title + (f" ({', '.join(extras)})" if extras else "")
