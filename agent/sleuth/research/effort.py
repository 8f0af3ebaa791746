"""How much work a question deserves: a lookup needs little, and a question of many parts a lot."""

import re
from dataclasses import dataclass
from typing import Literal

from sleuth.research.relations import relation_in
from sleuth.settings import Settings

MANY_PARTS = 3
BROAD_ROUNDS = 12
BROAD_TOKENS = 120_000
LONG_QUESTION_CHARS = 600
_LOOKUP_WORDS = 14
_BROAD_CHARS = 350

_ASKS = re.compile(
    r"\b(?:what|how|why|where|which|whether|who|explain|describe|compare|list)\b"
    r"|^\s*(?:\d+[.)]|[-*]) ",
    re.IGNORECASE | re.MULTILINE,
)
_SWEEPING = re.compile(
    r"\b(?:architecture|end.to.end|life.?cycle|throughout|flows? (?:through|from)"
    r"|(?:trace|walk me) through)\b",
    re.IGNORECASE,
)
_LOOKUP = re.compile(
    r"\s*(?:where(?:'s| is| are)|(?:in )?which (?:file|module|class|function|version|port)"
    r"|what(?:'s| is| are) (?:at|the (?:default|value|type|signature|name|version|max\w*|min\w*))"
    r"|what (?:does \S+ return|version|port)|how many|is there)\b",
    re.IGNORECASE,
)
_OBSERVING = re.compile(
    r"\b(?:r[au]n(?:s|ning)?|observ\w+|measur\w+|reproduc\w+|try|actual(?:ly)?|really|happens?"
    r"|prints?|outputs?|logs?|how (?:long|fast|much)|at run.?time|benchmark|profile|lab)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Effort:
    """The sizes are in tokens. A small model or a small budget lowers them."""

    name: Literal["lookup", "focused", "broad"]
    opening: int
    results: int
    reply: int
    judge: int


LOOKUP = Effort("lookup", opening=1_300, results=4_000, reply=2_000, judge=6_000)
FOCUSED = Effort("focused", opening=2_600, results=7_000, reply=3_000, judge=10_000)
BROAD = Effort("broad", opening=1_800, results=9_000, reply=8_000, judge=18_000)


def effort_for(question: str) -> Effort:
    """A first guess, from the wording. A model that lists many parts raises it to `BROAD`."""
    marks = len(re.findall(r"(?<!\?)\?(?![\w.?=])|[\uff1f\u061f]", question))
    asks = max(marks, len(_ASKS.findall(question)))
    if asks >= MANY_PARTS or len(question) >= _BROAD_CHARS or _SWEEPING.search(question):
        return BROAD
    if asks > 1 or len(question.split()) > _LOOKUP_WORDS:
        return FOCUSED
    relation = relation_in(question)
    return LOOKUP if _LOOKUP.match(question) or (relation and not relation.asks_more) else FOCUSED


def may_need_a_run(question: str) -> bool:
    """False only for a short question in English that asks for nothing to be observed."""
    asks_in_english = bool(_ASKS.search(question))
    is_long = len(question) >= LONG_QUESTION_CHARS
    return is_long or not asks_in_english or bool(_OBSERVING.search(question))


def limits(settings: Settings, effort: Effort) -> tuple[int, int]:
    """Rounds and tokens. A broad question gets more than the defaults, but not than a user set."""
    given, is_broad = settings.model_fields_set, effort.name == "broad"
    return (
        BROAD_ROUNDS if is_broad and "max_rounds" not in given else settings.max_rounds,
        BROAD_TOKENS if is_broad and "max_tokens" not in given else settings.max_tokens,
    )
