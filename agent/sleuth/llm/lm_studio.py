"""LM Studio, which often loads a model with a far smaller window than the model has."""

from contextlib import suppress

from pydantic import AliasPath, BaseModel, Field, ValidationError

from sleuth.llm.connection import probe
from sleuth.llm.endpoints import Endpoint
from sleuth.llm.failures import Failure

SMALLEST_DEFAULT_WINDOW = 4_096


class _Instance(BaseModel):
    id: str
    window: int = Field(validation_alias=AliasPath("config", "context_length"))


class _Model(BaseModel):
    key: str
    loaded_instances: list[_Instance]


class _Listing(BaseModel):
    models: list[_Model]


def loaded_window(endpoint: Endpoint, root: str, model: str, seconds: float) -> int | None:
    """None if the server is not LM Studio. Only a loaded model shows its window."""
    try:
        window = _window(endpoint, root, model)
    except (Failure, ValidationError):
        return None
    if window is None:
        greeting = {"model": model, "messages": [{"role": "user", "content": "Hi"}]}
        with suppress(Failure, ValidationError):  # the first real call reports it
            # A request loads it as the user has set it up.
            probe(endpoint, f"{root}/v1/chat/completions", greeting | {"max_tokens": 1}, seconds)
            window = _window(endpoint, root, model)
    return window or SMALLEST_DEFAULT_WINDOW


def _window(endpoint: Endpoint, root: str, model: str) -> int | None:
    listed = _Listing.model_validate(probe(endpoint, f"{root}/api/v1/models")).models
    windows = {one.id: one.window for each in listed for one in each.loaded_instances}
    of_model = (one.window for each in listed if each.key == model for one in each.loaded_instances)
    return windows.get(model) or min(of_model, default=None)
