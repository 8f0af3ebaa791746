"""A conversation in the terminal: reads messages and commands, and prints each turn."""

import asyncio
import codecs
import io
import signal
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from typing import Self

from rich.text import Text

from sleuth.chat.config import ConfigFile
from sleuth.chat.memory import read_history
from sleuth.chat.records import History, TurnResult
from sleuth.cli.answer import markdown, print_result
from sleuth.cli.debug import debug_lines
from sleuth.cli.terminal import console, out, out_json, plain, say, say_all
from sleuth.cli.watch import watch
from sleuth.errors import SleuthError, UsageError, checked_text, did_you_mean
from sleuth.llm.secrets import redact
from sleuth.research.approach import Approach
from sleuth.research.question import Question
from sleuth.runs.runner import ONE_USER, LocalRunner
from sleuth.runs.services import Services
from sleuth.state.conversations import Conversations
from sleuth.state.runs import Mark, NotWaitingError, UnknownRun
from sleuth.workspace.workspace import Workspace

CLIENT = "terminal"
LISTED = 50
HELP = """\
/new          start a new conversation
/list         list the conversations about this repository
/resume [ID]  continue that one, or the latest
/history      show this conversation
/good, /bad   mark the last researched answer
/skip         leave the model's question unanswered
/debug        show or hide how each message was understood
/quit         leave (Ctrl-D)
Ctrl-C stops an answer. Alt-Enter starts a new line."""
HOW_TO_REPLY = "Reply with a number or in your own words, or /skip."


@dataclass(slots=True)
class Display:
    as_json: bool
    verbose: bool
    debug: bool | None
    """None follows the settings."""


class Session:
    def __init__(
        self, workspace: Workspace, profile: str | None, display: Display, approach: Approach
    ) -> None:
        self._config = ConfigFile(workspace.settings.home, profile=profile)
        self._config.load()  # a wrong setting is reported before anything is typed
        self._workspace = workspace
        self._display = display
        self._approach = approach
        self._last_run: str | None = None
        """The last researched answer: small talk and questions to the user have no verdict."""
        self._waiting: str | None = None
        """The run that the next message replies to."""
        self._services = Services(workspace.settings, config=self._config)
        self._runner = LocalRunner(ONE_USER)
        self._loop = asyncio.Runner()
        self._conversation: str | None = None
        self._earlier: list[str] = []
        self._ended = False
        self._commands: dict[str, Callable[[], object]] = {
            "/new": self._new,
            "/list": self.list,
            "/resume": self.resume,
            "/history": self._history,
            "/good": partial(self._mark, "good"),
            "/bad": partial(self._mark, "bad"),
            "/skip": self._skip,
            "/debug": self._toggle_debug,
            "/help": lambda: say(HELP),
            "/quit": self._end,
            "/exit": self._end,
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._loop:
            self._loop.run(self._services.aclose())

    def talk(self) -> bool:
        """False if a piped message failed. The rest are not sent: they may depend on it."""
        if not sys.stdin.isatty():
            return all(self._handle(line) for line in self._until_ended(_piped()))
        signal.signal(signal.SIGTERM, self._terminate)
        self._loop.run(self._warm_up())
        say(f"Ask about {self._workspace.label}. /help lists the commands.")
        for line in self._until_ended(_typed(self._earlier)):
            try:
                self._handle(line)
            except KeyboardInterrupt:
                say("Stopped.")
            except SleuthError as error:
                say(f"Error: {redact(str(error))}")
        if self._conversation and self._config.load().persist_history:
            say(f"To continue: sleuth chat --conversation {self._conversation}")
        return True

    def list(self) -> None:
        found = self._conversations().list(limit=LISTED + 1)
        if len(found) > LISTED:
            say(f"These are the latest {LISTED}.")
        if self._display.as_json:
            times = ("started_at", "updated_at")
            out_json(
                [asdict(c) | {t: getattr(c, t).isoformat() for t in times} for c in found[:LISTED]]
            )
            return
        for one in found[:LISTED]:
            when = one.updated_at.astimezone().strftime("%Y-%m-%d %H:%M")
            out(f"{one.id}  {when}  {one.total_messages:3} messages  {one.title[:60]}")
        if not found:
            say("There is no conversation about this repository yet.")

    def delete(self, conversation_id: str) -> None:
        self._conversations().delete(conversation_id.strip())
        say("Deleted the conversation. Its runs stay: `sleuth runs` lists them.")

    def resume(self, conversation_id: str | None = None) -> None:
        if conversation_id is None:
            if not (latest := self._conversations().list(limit=1)):
                say("There is no conversation to resume, so this is a new one.")
                return
            conversation_id = latest[0].id
        history = self._read_history(conversation_id.strip())
        self._conversation = history.conversation_id
        self._earlier = [message.content for message in history.messages if message.role == "user"]
        last = history.messages[-1] if history.messages else None
        self._last_run = next((m.run_id for m in history.messages[::-1] if m.verdict), None)
        # Where nobody was asked to reply, the next line is a new message.
        self._waiting = last.run_id if last and last.waiting and self._approach.ask_back else None
        say(f"Resuming {self._conversation}, which has {history.total_messages} messages.")
        if sys.stdin.isatty():
            self._history(last=2)
        say_all([HOW_TO_REPLY] if self._waiting else [])

    async def _warm_up(self) -> None:
        self._services.warm_up()

    def _conversations(self) -> Conversations:
        return self._services.conversations(self._workspace.label)

    def _read_history(self, conversation_id: str) -> History:
        return read_history(self._conversations(), self._services.runs(), conversation_id)

    def _until_ended(self, lines: Iterator[str]) -> Iterator[str]:
        while not self._ended and (line := next(lines, None)) is not None:
            if line.strip():
                yield line.strip()

    def _handle(self, line: str) -> bool:
        match line.split():
            case [word] if word in self._commands:
                self._commands[word]()
            case ["/resume", conversation_id]:
                self.resume(conversation_id)
            case [word, *_] if word in self._commands:
                takes = "one ID at most" if word == "/resume" else "nothing after it"
                raise UsageError(f"The command {word} takes {takes}. /help lists the commands.")
            case [word] if word[0] == "/" and word[1:].isalpha():  # "/login is slow" is a message
                hint = did_you_mean(word, self._commands) or " /help lists them."
                raise UsageError(f"There is no command {word[:40]}.{hint}")
            case _:
                return self._send(checked_text(line, "message"))
        return True

    def _send(self, message: str) -> bool:
        display = self._display
        self._conversation = self._conversation or self._conversations().new(CLIENT).id
        question = Question(
            message=message,
            conversation_id=self._conversation,
            folder=self._workspace.current_folder(),
            include_debug=display.debug,
            deep=self._approach.deep,
            research_mode=self._approach.mode,
            ask_back=self._approach.ask_back,
            reply_to=self._waiting,
        )
        events = self._runner.stream(question, self._workspace, self._services)
        try:
            result = self._loop.run(watch(events, verbose=display.verbose))
        except (NotWaitingError, UnknownRun):
            self._waiting = None
            raise
        assert isinstance(result, TurnResult)
        self._last_run = result.run_id if result.verdict else self._last_run
        self._waiting = result.run_id if result.ask else None
        if display.as_json:
            say_all(result.notes)
            out_json(result.model_dump(mode="json", exclude={"shortlist"}))
        else:
            repository = self._workspace.repository
            print_result(result, repository.root if repository else None, HOW_TO_REPLY)
            say_all(debug_lines(result.debug) if result.debug else ())
            out("")
        sys.stdout.flush()
        return not result.model or result.answer is not None or result.ask is not None

    def _history(self, last: int = 0) -> None:
        if self._conversation is None:
            say("Nothing has been said yet.")
            return
        history = self._read_history(self._conversation)
        if self._display.as_json:
            out_json(history.model_dump(mode="json"))
            return
        for message in history.messages[-last:]:
            if message.role == "user":
                console().print(Text(plain(f"> {message.content}"), "bold"))
            else:
                console().print(markdown(message.content), "")

    def _new(self) -> None:
        self._conversation = self._last_run = self._waiting = None
        say("This is a new conversation.")

    def _mark(self, mark: Mark) -> None:
        if self._last_run is None:
            raise UsageError("There is no answer to mark yet. Ask something first.")
        self._services.runs().mark(self._last_run, mark)
        say(f"Run {self._last_run} is marked {mark}.")

    def _skip(self) -> None:
        self._waiting = None
        say("The next message is a new question.")

    def _toggle_debug(self) -> None:
        shown = (
            self._config.load().debug_default
            if self._display.debug is None
            else self._display.debug
        )
        self._display.debug = not shown
        say(f"Debug is {'off' if shown else 'on'}.")

    def _end(self) -> None:
        self._ended = True

    def _terminate(self, *_: object) -> None:
        self._end()
        signal.raise_signal(signal.SIGINT)


def _typed(earlier: list[str]) -> Iterator[str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.history import InMemoryHistory
    from prompt_toolkit.key_binding import KeyBindings
    from prompt_toolkit.output import create_output

    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.newline())
    session: PromptSession[str] = PromptSession(
        [("bold", "> ")],
        history=InMemoryHistory([plain(text) for text in earlier]),
        key_bindings=keys,
        output=create_output(sys.stderr),
    )
    while True:
        try:
            yield session.prompt()
        except KeyboardInterrupt:
            yield ""
        except EOFError:
            return


def _piped() -> Iterator[str]:
    """As UTF-8, or as the UTF-16 that PowerShell saves."""
    raw = sys.stdin.buffer
    head = raw.peek(2)[:2] if isinstance(raw, io.BufferedReader) else b""
    wide = head in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return iter(io.TextIOWrapper(raw, "utf-16" if wide else "utf-8-sig", errors="replace"))
