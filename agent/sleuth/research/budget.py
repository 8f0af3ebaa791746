"""Shares a question's tokens between research, the answer and the judge."""

from dataclasses import dataclass, field

from sleuth.llm.usage import Usage
from sleuth.research.effort import FOCUSED, Effort

CHARS_A_TOKEN = 3.2
MIN_RESULT_TOKENS = 400


@dataclass(slots=True)
class Budget:
    limit: int
    context: int
    usage: Usage = field(default_factory=Usage)
    effort: Effort = FOCUSED
    thinking: int = 0
    """The most tokens that the model has spent on thinking in one call. Each may take as many."""

    @property
    def left(self) -> int:
        return self.limit - self.usage.spent

    @property
    def reply_tokens(self) -> int:
        return min(self.effort.reply, self.context // 6, self.limit // 10)

    @property
    def judge_tokens(self) -> int:
        return min(self.effort.judge, self.limit // 5)

    @property
    def opening_chars(self) -> int:
        return int(min(self.effort.opening, self.context // 6, self.limit // 10) * CHARS_A_TOKEN)

    @property
    def history_chars(self) -> int:
        return int(min(4_000, self.context // 8, self.limit // 12) * CHARS_A_TOKEN)

    def room_to_answer(self, transcript: int) -> int:
        """How many more tokens the transcript can take and still be answered from and judged.

        It counts on no cache, because a cache can miss.
        """
        affordable = self.left - self.judge_tokens - self.thinking
        return min(affordable, self.context) - self.reply_tokens - transcript

    def room_for_results(self, transcript: int, cached: int) -> int:
        """How many tokens of results can follow this call, and still be answered from."""
        program = min(500, self.reply_tokens // 4)
        this_call = transcript - cached + program + self.thinking
        affordable = self.left - this_call - self.judge_tokens - self.thinking
        return min(affordable, self.context) - self.reply_tokens - transcript - program

    def allows_round(self, transcript: int, cached: int) -> bool:
        """Whether to offer a program: this call, its results, and then a call that answers."""
        return self.room_for_results(transcript, cached) >= MIN_RESULT_TOKENS

    def result_chars(self, transcript: int) -> int:
        tokens = min(self.effort.results, self.context // 4, self.room_to_answer(transcript) - 150)
        return int(max(tokens, MIN_RESULT_TOKENS // 2) * CHARS_A_TOKEN)

    def merged_chars(self, transcript: int) -> int:
        """For the evidence of all specialists, which is read once."""
        tokens = min(18_000, self.room_to_answer(transcript) - 600)
        return int(max(tokens, MIN_RESULT_TOKENS) * CHARS_A_TOKEN)


class Allowance(Budget):
    """A specialist's share. It writes no answer, so nothing is held back for one."""

    @property
    def reply_tokens(self) -> int:
        return min(800, self.context // 6)

    def allows_round(self, transcript: int, cached: int) -> bool:
        return transcript + self.reply_tokens <= min(
            self.left + cached - self.thinking, self.context
        )

    def result_chars(self, transcript: int) -> int:
        """As much as the next call can afford to read. The synthesis renders it all anew."""
        tokens = min(3_000, min(self.left, self.context) - transcript - 2 * self.reply_tokens)
        return int(max(tokens, MIN_RESULT_TOKENS) * CHARS_A_TOKEN)
