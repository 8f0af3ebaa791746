"""Text to and from a model: data and private thinking are kept apart from the tags that count."""

import json
import re
from contextlib import aclosing

from sleuth.llm.protocol import Model, Reply, Request

_TAG = re.compile(
    r"<(?=\s*/?\s*(?:results|question|code|answer|ask|analysis|think|source|claim|cl\d*)\b[^<>\n]{0,200}>)",
    re.IGNORECASE,
)
_THINKING = re.compile(r"\s*<(think|thinking)>.*?(?:</\1>|\Z)", re.DOTALL)
_UNOPENED = re.compile(r"^</think>[ \t]*$", re.MULTILINE)


def as_data(text: str) -> str:
    """Text that cannot close the element it is put in, nor pass for a reply."""
    return _TAG.sub("&lt;", text)


async def whole_reply(model: Model, request: Request) -> Reply:
    async with aclosing(model.stream(request)) as stream:
        replies = [item async for item in stream if isinstance(item, Reply)]
    return replies[0]


def read_json(reply: str) -> object:
    """The JSON in a reply, however loosely it is written. None if it holds none."""
    import json_repair

    try:
        found = json_repair.loads(without_thinking(reply))
        # Escapes can spell half of a surrogate pair, and a mended text leaves whole pairs apart.
        return json.loads(encodable(json.dumps(found, ensure_ascii=False)))
    except (ValueError, RecursionError):
        return None


def encodable(text: str) -> str:
    """Join surrogate pairs, and replace lone halves: UTF-8 cannot hold them."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def without_thinking(reply: str) -> str:
    if not _THINKING.match(reply) and (end := _UNOPENED.search(reply)):
        return reply[end.end() :]  # some chat templates write the opening tag themselves
    while match := _THINKING.match(reply):
        reply = reply[match.end() :]
    return reply
