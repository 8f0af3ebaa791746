"""The alternative to Sleuth: the same model with only a shell, in the same lab."""

from sleuth.lab.protocol import DEFAULT_SECONDS, MAX_SECONDS, Lab, LabError
from sleuth.llm.protocol import Message, Model, Request, Tool, ToolCall, ToolResult
from sleuth.llm.text import as_data, whole_reply, without_thinking
from sleuth.llm.usage import estimate_tokens
from sleuth.query.clipping import clip
from sleuth.research.effort import BROAD, effort_for
from sleuth.research.events import Code, Emit, Results
from sleuth.research.result import Result
from sleuth.resources import render_prompt

MAX_ROUNDS = 40
"""More than the loop has, since a command does less than a program."""

_SHELL = Tool(
    "shell",
    "Run a command with sh in the root of the repository. Gives its exit status and output.",
    {
        "type": "object",
        "properties": {
            "command": {"type": "string"},
            "seconds": {
                "type": "number",
                "description": f"Its time limit: {DEFAULT_SECONDS:g}, or up to {MAX_SECONDS:g}.",
            },
        },
        "required": ["command"],
    },
)


async def answer_with_shell(
    question: str, repository: str, model: Model, lab: Lab, max_tokens: int, emit: Emit
) -> Result:
    system = render_prompt("baseline_shell", repository=repository, rounds=MAX_ROUNDS)
    asked = f"<question>{as_data(question)}</question>\n\n{as_data(await lab.describe())}"
    reply_tokens = min(BROAD.reply, model.context_tokens // 6, max_tokens // 6)
    if effort_for(question) is BROAD:  # or the arms would differ in what they are asked for
        asked += f"\n\n{render_prompt('broad', reply_tokens=reply_tokens)}"
    messages = [Message("user", asked)]
    result = Result(question=question, model=model.name)

    def room() -> int:
        """How many tokens of output can still be read, with enough left for an answer."""
        held = estimate_tokens(system) + sum(message.size for message in messages)
        return min(max_tokens - result.usage.spent, model.context_tokens - held) - 2 * reply_tokens

    may_call = True
    while True:
        request = Request(system, tuple(messages), reply_tokens, tools=(_SHELL,), may_call=may_call)
        reply = await whole_reply(model, request)
        result.usage += reply.usage
        if not (reply.calls and may_call):
            result.answer = without_thinking(reply.text).strip() or None
            result.partial = not may_call or reply.finish != "complete"
            return result
        result.iterations += 1
        messages.append(Message("assistant", reply.text, reply.calls, thinking=reply.thinking))
        left, outputs = room(), []
        for call in reply.calls:
            output = clip(await _run(call, lab), max(left * 7 // 2, 500))
            left -= estimate_tokens(output)
            outputs.append(ToolResult(call, output))
            emit(Code(round=result.iterations, code=str(call.as_object.get("command"))))
            emit(Results(round=result.iterations, text=output))
        may_call = left > 0 and result.iterations < MAX_ROUNDS
        closing = "" if may_call else "No more commands can be run. Answer now."
        messages.append(Message("user", closing, results=tuple(outputs)))


async def _run(call: ToolCall, lab: Lab) -> str:
    if call.name != _SHELL.name:
        return f"The only tool is {_SHELL.name}."
    arguments = call.as_object
    try:
        ran = await lab.run(arguments.get("command", ""), None, arguments.get("seconds"))
    except LabError as error:
        return str(error)
    return "\n".join([f"Exit status {ran.exit_code}.", *ran.notes, ran.output])
