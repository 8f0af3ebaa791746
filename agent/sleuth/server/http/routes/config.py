"""The settings of conversations."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Body
from pydantic import BaseModel, Field, SkipValidation, ValidationError, create_model

from sleuth.chat import config
from sleuth.chat.agents import PROFILES, Agents, Config, default_prompts
from sleuth.server.http import models
from sleuth.server.http.context import TenantRuntime
from sleuth.server.http.problems import Refusal, invalid
from sleuth.server.http.screening import ScreenedRoute
from sleuth.settings import Profile
from sleuth.threads import in_thread

router = APIRouter(tags=["settings"], route_class=ScreenedRoute)


class ConfigResponse(Config):
    modified: list[str] = Field(description="The fields that differ from the profile, dotted.")


class Defaults(BaseModel):
    profiles: dict[Profile, Agents]
    prompts: dict[str, str] = Field(description="What a `prompt_*` of null stands for.")


def _partial(model: type[BaseModel], **more: Any) -> type[BaseModel]:
    """The same fields, each optional, so that they are declared in one place."""
    fields: dict[str, Any] = {}
    for name, field in model.model_fields.items():
        kind: Any = field.rebuild_annotation()
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            kind = _partial(kind)
        fields[name] = (kind | None, None)
    return create_model(f"{model.__name__}Change", __base__=models.Body, **fields, **more)


_IGNORED = Field(None, exclude=True, description="Ignored, so that a reply can be sent back.")
ConfigChange = _partial(Config, modified=(list[str] | None, _IGNORED))


@router.get("/api/agents/config")
async def read_config(runtime: TenantRuntime) -> ConfigResponse:
    return await _respond(runtime.services.config.load)


@router.put("/api/agents/config")
async def change_config(
    change: Annotated[ConfigChange, SkipValidation, Body()],  # type: ignore[valid-type]
    runtime: TenantRuntime,
) -> ConfigResponse:
    """Change the given fields, or none if one is wrong. Null restores the profile's value."""

    def update() -> Config:
        try:
            changes = ConfigChange.model_validate(change).model_dump(exclude_unset=True)
            return runtime.services.config.update(changes)
        except ValidationError as error:
            wrong = {each.field: each.message for each in invalid(error.errors()).problem.errors}
        except config.ConfigError as error:
            wrong = {error.field: f"It {error.reason}"}
        # The body is validated here and not by FastAPI, so that every wrong field is named at once.
        for fault in config.faults(change) if isinstance(change, dict) else ():
            wrong.setdefault(fault.field, f"It {fault.reason}")
        raise Refusal.of_fields(422, *wrong.items())

    return await _respond(update)


@router.post("/api/agents/config/reset")
async def reset_config(runtime: TenantRuntime) -> ConfigResponse:
    """Go back to the profile."""
    return await _respond(runtime.services.config.reset)


@router.get("/api/agents/defaults")
async def read_defaults() -> Defaults:
    return Defaults(profiles=PROFILES, prompts=await in_thread(default_prompts))


async def _respond(call: Callable[[], Config]) -> ConfigResponse:
    def respond() -> ConfigResponse:
        found = call()
        return ConfigResponse.model_construct(**dict(found), modified=config.modified(found))

    try:
        return await in_thread(respond)
    except config.ConfigError as error:
        raise Refusal.of_fields(422, (error.field, f"It {error.reason}")) from None
