"""Shows a question's events on stderr as they come."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from rich.console import Console, Group
from rich.live import Live
from rich.syntax import Syntax
from rich.text import Text

from sleuth.cli.answer import markdown
from sleuth.cli.progress import progress_line
from sleuth.cli.terminal import console, plain
from sleuth.research import events
from sleuth.research.result import Result
from sleuth.runs.events import Done, Event

_DRAFT_LINES = 12
_NOTICES = 3


async def watch(stream: AsyncGenerator[Event, None], *, verbose: bool) -> Result:
    screen = console(stderr=True)
    status, draft = progress_line("starting"), ""
    notices: list[events.Notice] = []  # the result's notes repeat them, so here they do not last
    live = Live(status, console=screen, transient=True, redirect_stdout=False)
    if screen.is_terminal:
        live.start()
    try:
        async with aclosing(stream):
            async for event in stream:
                match event:
                    case Done():
                        notices = [n for n in notices if n.text not in event.result.notes]
                        return event.result
                    case events.Step():
                        status, draft = progress_line(event.text), ""
                    case events.Progress():
                        status = progress_line(event.stage, event.done, event.total)
                    case events.AnswerText():
                        draft += event.text
                    case events.Notice():
                        notices.append(event)
                tail = "\n".join(draft.split("\n")[-_DRAFT_LINES:])
                warnings = [Text(plain(notice.text), "yellow") for notice in notices[-_NOTICES:]]
                live.update(Group(*warnings, *([markdown(tail)] if draft else []), status))
                if event.type != "notice":
                    log(screen, event, verbose=verbose)
    finally:
        if live.is_started:
            live.stop()
        for notice in notices:
            log(screen, notice, verbose=verbose)
    raise AssertionError("a run ends with `done` or raises")


def log(screen: Console, event: Event, *, verbose: bool) -> None:
    """The lasting line or block for an event, if it has one."""

    def line(text: str, style: str = "dim") -> None:
        whose = getattr(event, "specialist", None)
        label = f"{whose} " if whose and style != "none" else ""
        screen.print(Text(plain(label + text), style), soft_wrap=True)

    match event:
        case events.Notice():
            line(event.text, "yellow")
        case events.Routed(rewritten_query=str(rewritten)):
            line(f"· searching for: {rewritten}")
        case events.Split():
            for specialist, question in event.parts:
                line(f"· for the {specialist} specialist: {question}")
        case events.Step(stage="repair"):
            line("The answer failed its check; repairing it.", "yellow")
        case events.Analysed(analysis=analysis):
            line(f"· {analysis.next_action or 'analysis'}: {analysis.reasoning}".rstrip(": "))
            for finding in analysis.findings if verbose else ():
                line(f"  - {finding}")
        case events.Code() if verbose:
            line(f"Program {event.round}", "bold")
            code = Syntax("", "python", theme="ansi_dark").highlight(plain(event.code))
            screen.print(code, soft_wrap=True, end="")
        case events.Results():
            name = f"program {event.round}" if event.round else "the opening query"
            if verbose:
                line(f"Results of {name}", "bold")
                line(event.text, "none")
            if event.error:
                line(f"· {name} failed: {event.error}", "yellow")
            elif not verbose and event.round:
                line(f"· ran {name}")
        case events.Judged(verdict=verdict) if verbose:
            for claim in verdict.claims:
                line(f"{claim.status}: {claim.text} {claim.reason}".rstrip())
