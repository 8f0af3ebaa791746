"""What `sleuth tenant` does. Every call here blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from sleuth.errors import SleuthError, UsageError, did_you_mean
from sleuth.llm.providers import choose_model
from sleuth.settings import Settings
from sleuth.sources import Registered
from sleuth.state.tenants import OWN_SETTINGS, Tenants, Terms
from sleuth.workspace.published import remove_stored, stored_repositories
from sleuth.workspace.registration import joined, register

_OPTIONS = {"name": "--name", "tone": "--tone", "requests_per_minute": "--rate"}


@dataclass(frozen=True, slots=True)
class Change:
    """None leaves a term as it is. An empty text, or a limit of 0, removes it."""

    name: str | None = None
    tone: str | None = None
    requests_per_minute: int | None = None
    tokens_per_day: int | None = None
    added: Sequence[Registered] = ()
    removed: Sequence[str] = ()
    settings: Sequence[str] = ()
    """As `NAME=VALUE`."""

    def of(self, terms: Terms) -> Terms:
        given = {name: getattr(self, name) for name in (*_OPTIONS, "tokens_per_day")}
        values = {name: value or None for name, value in given.items() if value is not None}
        values["repositories"] = joined(self._kept(terms.repositories), self.added)
        values["settings"] = _own_settings(terms.settings, self.settings)
        try:
            return Terms.model_validate(dict(terms) | values)
        except ValidationError as error:
            raise _refused(error) from None

    def _kept(self, held: Sequence[Registered]) -> list[Registered]:
        names = [repository.name for repository in held]
        for wrong in sorted(set(self.removed) - set(names)):
            listed = ", ".join(names) or "none"
            raise UsageError(f"The tenant has no repository named {wrong!r}. It has {listed}.")
        return [repository for repository in held if repository.name not in self.removed]


def registered_for(tenant_id: str, sources: Sequence[str], server: Settings) -> list[Registered]:
    """A stored name is looked up among that tenant's indexes alone."""
    settings = server.model_copy(update={"tenant": tenant_id})
    return [register(source, settings) for source in sources]


def remove(tenants: Tenants, tenant_id: str, server: Settings) -> None:
    """Its keys go first, and then its indexes in the shared store."""
    settings = server.model_copy(update={"tenant": tenant_id})
    if settings.store_url:
        stored_repositories(settings)  # so that nothing is removed while Neo4j is away
    tenants.remove(tenant_id)
    try:
        for repository in stored_repositories(settings) if settings.store_url else []:
            remove_stored(repository.name, settings)
    except SleuthError as error:
        raise SleuthError(
            f"The tenant is removed, but not all of its indexes. {error} Then use `sleuth repos` "
            f"with SLEUTH_TENANT={tenant_id}."
        ) from None


def _own_settings(held: dict[str, Any], assignments: Sequence[str]) -> dict[str, Any]:
    values = dict(held)
    for assignment in assignments:
        name, is_whole, value = (part.strip() for part in assignment.partition("="))
        if not is_whole or name not in OWN_SETTINGS:
            hint = did_you_mean(name, OWN_SETTINGS) * (name not in OWN_SETTINGS)
            raise UsageError(
                f"--set takes NAME=VALUE, and not {assignment[:80]!r}.{hint} "
                f"The names: {', '.join(OWN_SETTINGS)}."
            )
        values[name] = value
    values = {name: value for name, value in values.items() if value != ""}
    if isinstance(listed := values.get("allowed_models"), str):
        values["allowed_models"] = listed.split(",")
    try:
        checked = Settings.model_validate(values)
    except ValidationError as error:
        raise _refused(error) from None
    for spec in filter(None, (checked.model, checked.judge_model)):
        choose_model(checked.model_copy(update={"model": spec}))
    return checked.model_dump(mode="json", include=set(values))


def _refused(error: ValidationError) -> UsageError:
    problem = error.errors()[0]
    name, cause = str(problem["loc"][0]), problem["msg"].removeprefix("Value error, ")
    return UsageError(f"{_OPTIONS.get(name, name)} is wrong: {cause}.")
