"""Finds the prompts, examples, sandbox code and compiled modules, in a wheel or in a checkout."""

from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from jinja2 import Environment

_PACKAGE = Path(__file__).parent


def asset_folder(name: Literal["prompts", "framework_examples", "sandbox"]) -> Path:
    packaged = _PACKAGE / "assets" / name
    return packaged if packaged.is_dir() else _PACKAGE.parents[1] / name


def is_compiled() -> bool:
    """Whether this is the compiled build, whose walkers and linker are extension modules."""
    return any((_PACKAGE / "index" / f"masking{suffix}").exists() for suffix in EXTENSION_SUFFIXES)


def render_prompt(name: str, /, **values: object) -> str:
    return _prompts().get_template(f"{name}.j2").render(values).strip()


@cache
def _prompts() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    return Environment(
        loader=FileSystemLoader(asset_folder("prompts")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
