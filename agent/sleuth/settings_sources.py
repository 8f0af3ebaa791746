"""Reads the places where settings are given: flags, `SLEUTH_*` variables and `settings.json`."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_data_path

from sleuth import jsonc
from sleuth.errors import SleuthError

SETTINGS_VERSION = 1
MAX_SETTINGS_BYTES = 1_000_000
LIST_SETTINGS = ("include", "exclude", "readmit", "allowed_models")


class Sources(NamedTuple):
    """What each source gives, by the setting's name. None of it is validated yet."""

    path: Path
    """Of `settings.json`, which need not exist."""
    file: dict[str, Any]
    variables: dict[str, Any]
    """Also those that are no setting, such as `SLEUTH_API_KEYS`."""
    flags: dict[str, Any]

    @property
    def home(self) -> Path:
        return self.path.parent


def read_sources(flags: Mapping[str, object]) -> Sources:
    """A flag that is None was not given, nor was a variable that is blank."""
    given = {
        name: value.copy() if isinstance(value, list) else value  # validation may come later
        for name, value in flags.items()
        if value is not None
    }
    path = Path(str(given.pop("home", None) or default_home())) / "settings.json"
    variables: dict[str, Any] = {}
    for variable, text in os.environ.items():
        name = variable.removeprefix("SLEUTH_").lower()
        if variable == f"SLEUTH_{name.upper()}" and name != "home" and (text := text.strip()):
            variables[name] = text.split(",") if name in LIST_SETTINGS else text
    return Sources(path, read_settings_file(path), variables, given)


def default_home() -> Path:
    moved = os.environ.get("SLEUTH_HOME")
    return Path(moved).expanduser().absolute() if moved else user_data_path("sleuth")


def read_settings_file(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SETTINGS_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise SleuthError(f"Cannot read {path}: {error.strerror}. Mend or remove it.") from None
    if len(data) > MAX_SETTINGS_BYTES:
        raise SleuthError(f"{path} is over {MAX_SETTINGS_BYTES:,} bytes. Mend or remove it.")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")  # what older Windows editors save
    try:
        values = jsonc.loads(text)
    except (ValueError, RecursionError) as error:
        raise SleuthError(f"{path} is not valid JSON: {error}. Mend or remove it.") from None
    if not isinstance(values, dict):
        raise SleuthError(f"{path} must hold one JSON object. Mend or remove it.")
    version = values.pop("version", SETTINGS_VERSION)
    if version not in (SETTINGS_VERSION, str(SETTINGS_VERSION)):
        raise SleuthError(
            f"{path} has format version {version!r}, and this Sleuth reads {SETTINGS_VERSION}. "
            "Upgrade Sleuth, or correct the version."
        )
    if "home" in values:
        raise SleuthError(f"'home' cannot be set in {path}. Set SLEUTH_HOME instead.")
    return values
