"""Chooses a model from the settings and the environment, and opens it."""

from importlib import import_module

from sleuth.errors import UsageError, did_you_mean
from sleuth.llm.endpoints import PROVIDERS, Provider, find_endpoint, first_set_up
from sleuth.llm.protocol import Model
from sleuth.llm.secrets import redact
from sleuth.settings import Settings

MAX_SPEC_LENGTH = 300


def choose_model(settings: Settings) -> str | None:
    """The model as `provider:name`, or None when none is set up. Contacts and imports nothing.

    A self-hosted server with no model named gives the bare provider; `open_model` then asks it.
    """
    found = first_set_up()
    spec = settings.model or (found.name if found else None)
    if spec is None:
        return None
    provider, name = _parse(spec)
    return f"{provider.name}:{name}" if name else provider.name


def open_model(spec: str, settings: Settings) -> Model:
    """Import the provider's SDK and ask a self-hosted server what it serves. This blocks."""
    from sleuth.llm.retry import RetryingModel

    provider, name = _parse(spec)
    endpoint = find_endpoint(provider)
    backend = import_module(f"sleuth.llm.{provider.name}").open_backend(endpoint, name, settings)
    return RetryingModel(backend, settings)


def _parse(spec: str) -> tuple[Provider, str | None]:
    if len(spec) > MAX_SPEC_LENGTH or not spec.strip().isprintable():
        raise UsageError(
            f"A model is one line of at most {MAX_SPEC_LENGTH} characters. Write PROVIDER:NAME."
        )
    prefix, _, name = (part.strip() for part in spec.partition(":"))
    provider = PROVIDERS.get(prefix.lower())
    if provider is None:
        raise UsageError(
            f"{redact(prefix)!r} is not a model provider.{did_you_mean(prefix.lower(), PROVIDERS)} "
            f"Write PROVIDER:NAME, with one of {', '.join(PROVIDERS)}."
        )
    if provider.sign_in and not name:
        raise UsageError(
            f"Each account on {provider.name} has its own models. Write {provider.name}:NAME, with "
            "the id of a model or the name of a deployment."
        )
    endpoint = find_endpoint(provider)
    own_server = provider.self_hosted and not endpoint.is_default
    return provider, name or (None if own_server else provider.default_model)
