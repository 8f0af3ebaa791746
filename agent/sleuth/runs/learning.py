"""Keeps the programs of valid answers, and finds those of the questions nearest to a new one."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from typing import TYPE_CHECKING

import snowballstemmer

from sleuth.llm.secrets import redact
from sleuth.query.clipping import clip
from sleuth.research.approach import Example
from sleuth.research.result import Result
from sleuth.search.embedder import EmbeddingError
from sleuth.words import STOP_WORDS, words

if TYPE_CHECKING:
    from sleuth.search.semantic import Semantic
    from sleuth.state.examples import Examples, LearnedExample

MAX_OFFERED = 2
MAX_PROGRAMS = 3
MAX_PROGRAM_CHARS = 3_000
"""For all the programs of one example."""
MAX_QUESTION_CHARS = 500
# From eval/nearness.py. They are lenient, as a wrong example costs only its tokens.
MIN_COSINE = 0.4
MIN_SHARED_STEMS = 0.3


def lesson_of(result: Result) -> list[str]:
    """The programs worth keeping: the first that fit, as a later one may need their variables."""
    if not (result.verdict and result.verdict.valid and any(c.verified for c in result.citations)):
        return []
    programs = [redact(code).strip() for code in dict.fromkeys(result.programs)][:MAX_PROGRAMS]
    return programs[: sum(size <= MAX_PROGRAM_CHARS for size in accumulate(map(len, programs)))]


def learn(examples: "Examples", result: Result) -> None:
    """The run must have been started."""
    if result.lesson_question and result.verdict and (programs := lesson_of(result)):
        question = clip(redact(result.lesson_question), MAX_QUESTION_CHARS)
        examples.keep(result.run_id, question, programs, result.verdict.score)


def nearest(
    question: str, known: "Sequence[LearnedExample]", semantic: "Semantic | None"
) -> list[Example]:
    """Of those that are near enough, the ones marked good come first."""
    if not known:
        return []
    likeness = _alike(question, {example.run_id: example.question for example in known}, semantic)
    near = [example for example in known if example.run_id in likeness]
    near.sort(key=lambda one: (one.good, likeness[one.run_id], one.score), reverse=True)
    distinct: dict[tuple[str, ...], Example] = {}
    for one in near:
        example = Example(question=one.question, programs=one.programs)
        distinct.setdefault(tuple(one.programs), example)
    return list(distinct.values())[:MAX_OFFERED]


def shown_note(examples: Sequence[Example]) -> str:
    questions = " and ".join(f"“{clip(' '.join(one.question.split()), 80)}”" for one in examples)
    return f"As examples, the model was shown the programs that served {questions}."


def shared_stems(one: str, other: str) -> float:
    """From 0 to 1: Dice's coefficient."""
    stemmer = snowballstemmer.stemmer("english")
    a, b = (set(stemmer.stemWords(set(words(text)) - STOP_WORDS)) for text in (one, other))
    return 2 * len(a & b) / (len(a) + len(b) or 1)


def _alike(question: str, others: dict[str, str], semantic: "Semantic | None") -> dict[str, float]:
    if semantic:
        with suppress(EmbeddingError):  # the opening query reports it
            cosines = semantic.similarities(semantic.embed_query(question), others, [])
            return {key: cosine for key, cosine in cosines.items() if cosine >= MIN_COSINE}
    shares = {key: shared_stems(question, other) for key, other in others.items()}
    return {key: share for key, share in shares.items() if share >= MIN_SHARED_STEMS}
