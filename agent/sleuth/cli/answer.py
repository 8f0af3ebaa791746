"""Prints a result: the answer or the evidence, its sources, the verdict and the cost."""

import re
from pathlib import Path

from markdown_it import MarkdownIt
from rich.markdown import Markdown
from rich.text import Text

from sleuth.cli.shortlist import shortlist_rows
from sleuth.cli.terminal import console, file_style, plain
from sleuth.judge.numbering import with_numbers
from sleuth.judge.verdict import Citation, Verdict
from sleuth.research.result import Result

_HEADING = re.compile(r"# (.+?):(\d+)(?:-\d+)?(?= |$)")
_SUMMARY = re.compile(r"^\[[^]\n]+\] (.+)", re.MULTILINE)
_NUMBER = re.compile(r"\s*\d+ ")


def markdown(text: str) -> Markdown:
    """Links show their address, and entities and HTML stay text: a model wrote them."""
    rendered = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    parser = MarkdownIt(options_update={"html": False}).enable(["strikethrough", "table"])
    rendered.parsed = parser.disable("entity").parse(plain(text))
    return rendered


def print_result(
    result: Result, root: Path | None, how_to_reply: str = "", *, everything: bool = False
) -> None:
    """On a terminal, evidence is cut to one screen unless `everything` is asked for."""
    screen = console()
    root = None if result.revision else root  # its lines may not be those of the files
    if result.ask:
        _line(str(result.ask))
        _line("\n" + (how_to_reply or f"To go on: sleuth reply {result.run_id} NUMBER"), "dim")
    elif result.shortlist and screen.is_terminal:
        closing = [*result.notes, _account(result)]
        used = 4 + sum(len(Text(note).wrap(screen, screen.width)) for note in closing)
        _line("Evidence, not an answer", "bold")
        height = None if everything else screen.height - used
        more = "--all" if not how_to_reply else "sleuth ask --all"
        for row in shortlist_rows(result.shortlist, root, screen, height, more):
            screen.print(row, soft_wrap=True)
    elif result.answer is None:
        _line("Evidence, not an answer", "bold")
        for line in plain(result.evidence or "").split("\n"):
            screen.print(_evidence_line(line, root), soft_wrap=True)
    else:
        if result.partial:
            _line("Partial answer\n", "bold yellow")
        answer = with_numbers(result.answer, result.citations)
        if screen.is_terminal:
            screen.print(markdown(answer))
        else:
            _line(answer)
    if result.citations:
        _line(f"\nSources, as of {result.revision}" if result.revision else "\nSources", "bold")
        for number, citation in enumerate(result.citations, 1):
            screen.print(_source(number, citation, root), soft_wrap=True)
    _line("")
    if result.verdict:
        _print_verdict(result.verdict)
    for note in result.notes:
        screen.print(Text(plain(note), "yellow"), soft_wrap=not screen.is_terminal)
    _line(_account(result), "dim")


def _line(text: str, style: str = "") -> None:
    console().print(Text(plain(text), style), soft_wrap=True)


def _evidence_line(line: str, root: Path | None) -> Text:
    if heading := _HEADING.match(line):
        place = (heading[0].removeprefix("# "), file_style(root, heading[1]))
        return Text.assemble("\n", place, (line[heading.end() :], "bold"))
    if number := _NUMBER.match(line):
        return Text.assemble((f"{number[0]:>6}", "dim"), line[number.end() :])
    return Text(line, "dim" if line.startswith("[…") else "")


def _source(number: int, citation: Citation, root: Path | None) -> Text:
    text = Text(f"{f'[{number}]':>5} ")
    style = file_style(root, citation.file) if citation.file and citation.verified else ""
    text.append(plain(citation.label), style)
    if citation.cell or citation.page:
        text.append(f" cell {citation.cell}" if citation.cell else f" page {citation.page}")
    if citation.within:
        text.append(plain(f"  {citation.within}"), "dim")
    if citation.kind != "lines" and (summary := _SUMMARY.search(citation.text)):
        text.append(plain(f"  {summary[1]}"), "dim")
    if not citation.verified:
        text.append("  unverified: the model was not shown this", "red")
    if citation.stale:
        text.append("  stale: these lines have changed since", "yellow")
    return text


def _print_verdict(verdict: Verdict) -> None:
    if not verdict.checked:
        _line(f"Verdict: not checked. {verdict.reason}", "yellow")
    else:
        word, colour = ("valid", "green") if verdict.valid else ("NOT VALID", "red")
        _line(f"Verdict: {word}, score {verdict.score:.2f}. {verdict.reason}", colour)
    for claim in verdict.claims:
        if claim.failed:
            excerpt = " ".join(claim.text.split())
            shown = f"{excerpt[:70]}…" if len(excerpt) > 70 else excerpt
            _line(f"  {claim.status}: “{shown}” {claim.reason}")
    if verdict.unknown_names:
        _line(f"Names that occur nowhere in the code: {', '.join(verdict.unknown_names)}", "red")


def _account(result: Result) -> str:
    usage, parts = result.usage, []
    if result.model:
        about = "about " * usage.estimated
        parts = [
            result.model,
            f"{result.iterations} program{'s' if result.iterations != 1 else ''}"
            + (f" in {result.sandbox}" if result.sandbox else ""),
            f"{about}{usage.input_tokens:,} tokens in ({usage.cached_tokens:,} cached), "
            f"{usage.output_tokens:,} out",
            "price unknown" if usage.cost_usd is None else f"${usage.cost_usd:.4f}",
        ]
    if result.regime:
        parts.append(f"search: {result.regime}")
    return " · ".join([*parts, f"run {result.run_id}"])
