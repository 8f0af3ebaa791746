"""What a call costs, and how large a hosted model's window is, from the genai-prices tables."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from sleuth.llm.backend import Counts
from sleuth.llm.endpoints import Endpoint
from sleuth.settings import Price

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_HOSTED_ONLY = re.compile(r"(^|/)(claude|gemini|gpt-\d|o\d)|[:-]cloud$", re.IGNORECASE)
"""Models that nobody runs at home: a local server that offers one is a gateway to a paid API."""
_CLOUDS = {"bedrock": "aws", "vertex": "google", "azure": "azure"}
"""As the tables name them."""


def cost(endpoint: Endpoint, model: str, counts: Counts, own: Mapping[str, Price]) -> float | None:
    """US dollars at the user's own price, or else at list price; None when neither is known."""
    if given := own.get(f"{endpoint.provider.name}:{model}") or own.get(model):
        return _at(given, counts)
    if _is_own_server(endpoint) and not _HOSTED_ONLY.search(model):
        return 0.0
    price = _look_up(endpoint, model, counts)
    return float(price.total_price) if price and price.total_price else None


def listed_window(endpoint: Endpoint, model: str) -> int | None:
    price = _look_up(endpoint, model, Counts())
    return price.model.context_window if price else None


def _at(price: Price, counts: Counts) -> float:
    fresh = max(0, (counts.input or 0) - counts.cache_read - counts.cache_write)
    parts = (
        (fresh, price.input),
        (counts.cache_read, price.cache_read),
        (counts.cache_write, price.cache_write),
        (counts.output or 0, price.output),
    )
    return sum(tokens * (price.input if rate is None else rate) for tokens, rate in parts) / 1e6


def _is_own_server(endpoint: Endpoint) -> bool:
    """A cloud platform charges at a private address too."""
    return endpoint.is_local and not endpoint.provider.sign_in


def _look_up(endpoint: Endpoint, model: str, counts: Counts) -> "PriceCalculation | None":
    if _is_own_server(endpoint):
        return None
    from genai_prices import Usage, calc_price

    try:
        usage = Usage(
            input_tokens=counts.input or 0,
            output_tokens=counts.output or 0,
            cache_read_tokens=counts.cache_read,
            cache_write_tokens=counts.cache_write,
        )
        if cloud := _CLOUDS.get(endpoint.provider.name):
            return calc_price(usage, model, provider_id=cloud)
        return calc_price(usage, model, provider_api_url=endpoint.shown_url)
    except (LookupError, ValueError):
        return None
