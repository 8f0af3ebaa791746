"""The short model calls around research: one prompt, the history and the latest message."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Literal

from sleuth.chat.agents import Config
from sleuth.chat.prompts import PromptError, PromptName, Variables, default_prompt, render
from sleuth.errors import SleuthError
from sleuth.llm.protocol import Message, Model, ModelError, Reply, Request, Retrying
from sleuth.llm.text import as_data, read_json, whole_reply, without_thinking
from sleuth.llm.usage import Usage, estimate_tokens
from sleuth.research.background import Transcript
from sleuth.research.events import AnswerText, Emit, Notice, Step
from sleuth.research.question import Question
from sleuth.resources import render_prompt
from sleuth.settings import Settings
from sleuth.threads import in_thread

REPLY_TOKENS = 400
REPLYING = Step(stage="reply", text="Replying")


class CallFailed(SleuthError):
    """The turn can go on without this call."""


class Calls:
    """Those of one turn. `usage` is what they have cost."""

    def __init__(
        self,
        light_model: Callable[[], Awaitable[Model]],
        config: Config,
        question: Question,
        history: str,
        repository: str,
        emit: Emit,
        settings: Settings,
    ) -> None:
        self.usage = Usage()
        self.has_history = bool(history)
        self.has_attachments = bool(question.attachments)
        self._light_model = light_model
        self._config = config
        self._question = question
        self._emit = emit
        self._settings = settings
        self._variables = Variables(
            query=as_data(question.message),
            history=history,
            repository=PurePosixPath(repository.replace("\\", "/")).name.removesuffix(".git"),
            intents=config.detect_intents,
            count=config.query_rewriting.num_rewrites,
            language=config.response_language or "",
        )

    async def json(self, prompt: Literal["analyzer", "rewriting"]) -> object:
        return read_json(await self._light(await in_thread(self._prompted, prompt, to_user=False)))

    async def summary(self, older: Transcript, chars: int) -> str:
        def request() -> Request:
            message = Message("user", older.render(chars))
            return Request(render_prompt("summary"), (message,), REPLY_TOKENS, cache=False)

        return await self._light(await in_thread(request))

    async def reply(
        self, model: Model, prompt: Literal["greeting", "chitchat", "out_of_scope"]
    ) -> Reply:
        """Stream a reply that needs no research."""
        request = await in_thread(self._prompted, prompt, to_user=True)
        self._emit(REPLYING)
        text, sent = "", ""
        async with aclosing(model.stream(request)) as stream:
            async for item in stream:
                if isinstance(item, Retrying):
                    text, sent = "", ""
                    self._emit(Notice(text=f"{item.reason} Retrying in {item.wait_seconds:.0f} s."))
                    self._emit(REPLYING)
                elif isinstance(item, Reply):
                    self.usage += item.usage
                    reply = Reply(without_thinking(item.text).strip(), item.finish, item.usage)
                else:
                    visible = without_thinking(text := text + item).lstrip()
                    if visible.startswith(sent) and not "<thinking>".startswith(visible):
                        self._emit(AnswerText(text=visible[len(sent) :]))
                        sent = visible
        if not reply.text:
            raise ModelError(f"The model gave no reply ({reply.finish}). Send the message again.")
        return reply

    def _prompted(self, name: PromptName | Literal["chitchat"], *, to_user: bool) -> Request:
        try:
            edited = getattr(self._config, f"prompt_{name}", None)
            system = render(edited or default_prompt(name), self._variables)
        except PromptError as error:
            raise CallFailed(f"The setting 'prompt_{name}' is wrong: {error}.") from None
        content = render_prompt(
            "message",
            query=self._question.message,
            history=self._variables.history,
            file=self._question.file,
            selection=self._question.selection,
            language=to_user and self._config.response_language,
            audience=to_user and self._settings.tenant_name,
            tone=to_user and self._settings.tone,
            data=as_data,
        )
        return Request(system, (Message("user", content),), REPLY_TOKENS, cache=False)

    async def _light(self, request: Request) -> str:
        seconds = self._config.analyzer_timeout
        try:
            async with asyncio.timeout(seconds):
                reply = await whole_reply(await self._light_model(), replace(request, effort="low"))
        except TimeoutError:
            # The provider may bill the request all the same, and gave no count.
            sent = estimate_tokens(request.system + request.messages[0].content)
            self.usage += Usage(input_tokens=sent, cost_usd=None, estimated=True)
            raise CallFailed(f"The model took over {seconds:g} s.") from None
        except SleuthError as error:
            raise CallFailed(str(error)) from None
        self.usage += reply.usage
        if not (text := without_thinking(reply.text).strip()):
            raise CallFailed(f"The model gave no reply ({reply.finish}).")
        return text
