"""Tokens and cost."""

from pydantic import BaseModel, ConfigDict


class Usage(BaseModel):
    model_config = ConfigDict(frozen=True)

    input_tokens: int = 0
    """Cached ones included."""
    cached_tokens: int = 0
    output_tokens: int = 0
    """Thinking included."""
    cost_usd: float | None = 0.0
    """None when the price of any call is unknown."""
    estimated: bool = False
    """Whether any count is Sleuth's estimate because the provider gave none."""

    @property
    def spent(self) -> int:
        """What counts against a budget: uncached input plus output."""
        return self.input_tokens - self.cached_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        cost, more = self.cost_usd, other.cost_usd
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost_usd=None if cost is None or more is None else cost + more,
            estimated=self.estimated or other.estimated,
        )

    def __sub__(self, earlier: "Usage") -> "Usage":
        """What a running total has grown by."""
        return Usage(
            input_tokens=self.input_tokens - earlier.input_tokens,
            cached_tokens=self.cached_tokens - earlier.cached_tokens,
            output_tokens=self.output_tokens - earlier.output_tokens,
            cost_usd=self.cost_usd and self.cost_usd - (earlier.cost_usd or 0),
            estimated=self.estimated,
        )


def estimate_tokens(text: str) -> int:
    """A cautious guess. Counting bytes keeps it fair for scripts that take a token a character."""
    return len(text.encode(errors="replace")) * 2 // 7 + 1
