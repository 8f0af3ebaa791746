"""Asks an OpenAI-compatible server which models it serves."""

from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

from sleuth.llm.connection import probe
from sleuth.llm.endpoints import Endpoint
from sleuth.llm.failures import Failure, one_line
from sleuth.llm.protocol import ModelError

MAX_NAMES_SHOWN = 6


class Served(BaseModel):
    id: str
    window: int | None = Field(
        None,
        # vLLM, llama.cpp and OpenRouter, in that order
        validation_alias=AliasChoices(
            "max_model_len", AliasPath("meta", "n_ctx"), "context_length"
        ),
    )


class _Listing(BaseModel):
    data: list[Served] | None


def served_models(endpoint: Endpoint, url: str) -> list[Served]:
    """Raises `Failure`."""
    try:
        return _Listing.model_validate(probe(endpoint, f"{url}/models")).data or []
    except ValidationError:
        raise Failure("garbled", "the list of models has another shape") from None


def only_model(endpoint: Endpoint, url: str, unlisted: str | None = None) -> str:
    """The server's one chat model. With several, the choice is the user's.

    `unlisted` is the name to try on a server that lists nothing, as a gateway may.
    """
    cure = f"--model {endpoint.provider.name}:NAME"
    try:
        names = [model.id for model in served_models(endpoint, url) if "embed" not in model.id]
    except Failure as failure:
        if failure.kind in ("unreachable", "certificate", "key"):
            raise failure.error(endpoint, "") from None
        if unlisted:
            return unlisted
        raise ModelError(
            f"{endpoint.shown_url} did not list its models ({failure.detail}). "
            f"Name one with {cure}, and check {endpoint.provider.url_variable}."
        ) from None
    if len(names) == 1:
        return one_line(names[0])
    if not names:
        raise ModelError(f"{endpoint.shown_url} has no chat model. Add one, and use {cure}.")
    shown = one_line(", ".join(names[:MAX_NAMES_SHOWN])) + (
        ", …" if len(names) > MAX_NAMES_SHOWN else ""
    )
    raise ModelError(
        f"{endpoint.shown_url} serves {len(names)} models ({shown}). Choose one with {cure}."
    )
