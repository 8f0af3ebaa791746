"""Tokens that were paid for are counted once, whatever becomes of their run."""

import pytest

from sleuth.client import saved_runs
from sleuth.evaluation.stats import stats_of
from sleuth.llm.protocol import ModelError, Reply
from sleuth.store.errors import CorruptIndexError
from tests.research.test_asking_back import ASK, QUESTION
from tests.scripted import ANSWER, CLAIM, PROGRAM, Script


class Billing(Script):
    billed = 0

    async def stream(self, request):
        async for item in super().stream(request):
            self.billed += item.usage.spent if isinstance(item, Reply) else 0
            yield item


def raising(error):
    def reply(_):
        raise error

    return reply


def test_the_retry_after_a_corrupt_index_keeps_the_tokens_spent_before(scripted):
    script = Billing(PROGRAM, raising(CorruptIndexError("A page is damaged.")), PROGRAM, ANSWER)
    result = scripted(script).ask(QUESTION)
    assert (result.answer, result.usage.spent) == (CLAIM, script.billed)
    assert result.notes.count("The index was corrupt and was rebuilt.") == 1


def test_stats_count_failed_runs_and_a_question_with_its_replies_once(scripted):
    down = raising(ModelError("The provider is down."))
    sleuth = scripted(script := Billing(PROGRAM, down, PROGRAM, ASK, PROGRAM, down, ANSWER))
    with pytest.raises(ModelError):
        sleuth.ask(QUESTION)
    asked = sleuth.ask(QUESTION, ask_back=True)
    with pytest.raises(ModelError):
        sleuth.reply(asked.run_id, "1")
    sleuth.reply(asked.run_id, "1")
    with saved_runs(sleuth.settings) as runs:
        stats = stats_of(runs, 20)
    assert (stats.runs, stats.errors, stats.tokens) == (4, 2, script.billed)
