"""Reads and changes the settings of conversations. Every call here blocks."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock, Timeout
from pydantic import ValidationError

from sleuth.chat.agents import PROFILES, Agents, Config
from sleuth.errors import SleuthError, UsageError, did_you_mean
from sleuth.settings_sources import SETTINGS_VERSION, read_settings_file
from sleuth.state.configs import Configs

LOCK_SECONDS = 30
_TOP_LEVEL = ("profile", "response_language")
Values = dict[str, Any]


class ConfigError(UsageError):
    """A given value was refused, and nothing was written."""

    def __init__(self, field: str, reason: str) -> None:
        super().__init__(f"The setting {field!r} {reason}")
        self.field = field
        """Dotted, as in `query_rewriting.num_rewrites`."""
        self.reason = reason


class ConfigStore(Protocol):
    def load(self) -> Config:
        """Read afresh."""

    def update(self, changes: Mapping[str, Any]) -> Config:
        """Change the given fields only. None puts a field back to its profile's value."""

    def reset(self) -> Config:
        """Put every field under `agents` back to its profile's value."""


class ConfigFile:
    """In settings.json. For a top-level setting a flag, and then its variable, beats the file."""

    def __init__(self, home: Path, **flags: str | None) -> None:
        self._home = home
        self._flags = {name: value for name, value in flags.items() if value}

    def load(self) -> Config:
        given = _variables() | self._flags
        try:
            return _resolve(_in_file(self._home) | given)
        except ConfigError as error:
            if error.field in given:
                raise
            path = self._home / "settings.json"
            raise SleuthError(f"The setting {error.field!r} in {path} {error.reason}") from None

    def update(self, changes: Mapping[str, Any]) -> Config:
        return _rewrite(self._home, _changing(changes))

    def reset(self) -> Config:
        return _rewrite(self._home, _resetting)


class ConfigTable:
    """In the state, for a tenant and for processes that share a queue."""

    def __init__(
        self,
        configs: Callable[[], Configs],
        home: Path | None,
        *,
        queued: bool,
        models: Sequence[str] = ("*",),
    ) -> None:
        """Until their first change the values are those in `home`, or with none the defaults.

        `models` are those that the analyzer may use. `*` in one stands for any text.
        """
        self._models = models
        self._configs = configs
        self._home = home
        self._queued = queued

    def load(self) -> Config:
        return self._resolved(self._or_first(self._configs().read()))

    def update(self, changes: Mapping[str, Any]) -> Config:
        if self._queued and changes.get("persist_history") is False:
            raise ConfigError("persist_history", "must be true: workers share no memory.")
        if not self._allows(changes.get("analyzer_model")):
            listed = ", ".join(dict.fromkeys(self._models)) or "none"
            raise ConfigError("analyzer_model", f"must be one that the server allows: {listed}.")
        return self._change(_changing(changes))

    def reset(self) -> Config:
        return self._change(_resetting)

    def _change(self, change: Callable[[Values], Values]) -> Config:
        def changed(stored: Values | None) -> Values:
            values = change(self._or_first(stored))
            return _resetting(values) | _overrides(self._resolved(values))

        self._configs().change(changed)
        return self.load()

    def _allows(self, spec: object) -> bool:
        return not spec or any(fnmatchcase(str(spec).strip(), each) for each in self._models)

    def _or_first(self, stored: Values | None) -> Values:
        if stored is not None:
            return stored
        return _in_file(self._home) if self._home else {}

    def _resolved(self, values: Values) -> Config:
        """`persist_history` may have been turned off before there was a queue."""
        if not self._allows(values.get("analyzer_model")):  # it was chosen while it was allowed
            values = values | {"analyzer_model": None}
        return _with_variables(values | {"persist_history": True} if self._queued else values)


def _in_file(home: Path) -> Values:
    path = home / "settings.json"
    return _own(read_settings_file(path), path)


def _changing(changes: Mapping[str, Any]) -> Callable[[Values], Values]:
    for name, value in _variables().items():
        if changes.get(name, value) != value:
            raise ConfigError(name, f"is fixed by SLEUTH_{name.upper()}. Unset that first.")

    def change(stored: Values) -> Values:
        values = _patched(stored, _intended(stored, changes))
        # In a profile with no rewrites, the switch alone would do nothing.
        switched_on = changes.get("query_rewriting") == {"enabled": True}
        if switched_on and not _with_variables(values).query_rewriting.num_rewrites:
            return _patched(values, {"query_rewriting": {"num_rewrites": 1}})
        return values

    return change


def faults(changes: Mapping[str, Any]) -> list[ConfigError]:
    """What is wrong with each of these settings, taken alone. `update` stops at the first."""
    found = []
    for name in Config.model_fields:
        try:
            if name in changes:
                _resolve({name: changes[name]})
        except ConfigError as error:
            found.append(error)
    return found


def _resetting(stored: Values) -> Values:
    return {name: stored[name] for name in _TOP_LEVEL if stored.get(name)}


def _with_variables(stored: Values) -> Config:
    return _resolve(stored | _variables())


def modified(config: Config) -> list[str]:
    """The dotted names of the fields that differ from the profile."""
    return [
        f"{name}.{part}" if part else name
        for name, value in _overrides(config).items()
        for part in (value if isinstance(value, dict) else [""])
    ]


def _variables() -> dict[str, str]:
    values = {name: os.environ.get(f"SLEUTH_{name.upper()}", "").strip() for name in _TOP_LEVEL}
    return {name: value for name, value in values.items() if value}


def _own(file: Values, path: Path) -> Values:
    agents = file.get("agents") or {}
    if not isinstance(agents, dict):
        raise SleuthError(f"The setting 'agents' in {path} must be an object. Mend or remove it.")
    return agents | {name: file[name] for name in _TOP_LEVEL if name in file}


def _intended(stored: Values, changes: Mapping[str, Any]) -> Mapping[str, Any]:
    """All the settings, sent back with another profile, still hold the old profile's values.

    Any other change means what it says: one that leaves settings out, and one in which a setting
    has already moved to the new profile's value.
    """
    usual = Config().profile
    old = _variables().get("profile") or stored.get("profile") or usual
    new = changes.get("profile", old) or usual
    profiles = {str(name): agents.model_dump() for name, agents in PROFILES.items()}
    before, after = profiles.get(str(old)), profiles.get(str(new))
    if new == old or not (before and after) or not changes.keys() >= Agents.model_fields.keys():
        return changes
    inherited = before.keys() - stored.keys()
    if any(changes[name] == after[name] != before[name] for name in inherited):
        return changes
    return _not_inherited(changes, before, stored)


def _not_inherited(changes: Mapping[str, Any], defaults: Values, overrides: Values) -> Values:
    kept = {}
    for name, value in changes.items():
        default, own = defaults.get(name), overrides.get(name)
        if isinstance(value, dict) and isinstance(default, dict):
            kept[name] = _not_inherited(value, default, own if isinstance(own, dict) else {})
        elif name in overrides or name not in defaults or value != default:
            kept[name] = value
    return kept


def _patched(values: Values, changes: Mapping[str, Any]) -> Values:
    patched = dict(values)
    for name, value in changes.items():
        if value is None and name in Config.model_fields:
            patched.pop(name, None)
        elif name == "query_rewriting" and isinstance(value, dict):
            before = values.get(name)
            parts = (before if isinstance(before, dict) else {}) | value
            patched[name] = {part: item for part, item in parts.items() if item is not None}
        else:
            patched[name] = value
    return patched


def _resolve(values: Values) -> Config:
    try:
        profile = Config.model_validate(_patched({}, {"profile": values.get("profile")})).profile
        defaults = PROFILES[profile].model_dump()
        return Config.model_validate(_patched(defaults, _patched({}, values)))
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(part[:60] for part in problem["loc"] if isinstance(part, str))
        if problem["type"] == "extra_forbidden":
            hint = did_you_mean(field, Config.model_fields) or " Remove it."
            raise ConfigError(field, f"is unknown.{hint}") from None
        reason = problem["msg"].removeprefix("Value error, ")
        raise ConfigError(field, f"is wrong: {reason}.") from None


def _overrides(config: Config) -> Values:
    def differing(values: Values, defaults: Values) -> Values:
        return {
            name: differing(values[name], default) if isinstance(default, dict) else values[name]
            for name, default in defaults.items()
            if values[name] != default
        }

    return differing(config.model_dump(), PROFILES[config.profile].model_dump())


def _rewrite(home: Path, change: Callable[[Values], Values]) -> Config:
    path = home / "settings.json"
    try:
        home.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock", timeout=LOCK_SECONDS):
            file = read_settings_file(path)
            values = change(_own(file, path))
            config = _with_variables(values)
            kept = {k: v for k, v in file.items() if k not in ("agents", *_TOP_LEVEL)}
            kept |= _resetting(values)
            # Only what differs is stored, so that the rest follows a change of profile.
            agents = {"agents": overrides} if (overrides := _overrides(config)) else {}
            _replace(path.resolve(), {"version": SETTINGS_VERSION, **kept, **agents})
            return config
    except Timeout:
        raise SleuthError(f"Another program is changing {path}. Try again.") from None
    except OSError as error:
        raise SleuthError(
            f"Cannot write {path}: {error.strerror}. Check its permissions and the free disk space."
        ) from None


def _replace(path: Path, values: Values) -> None:
    text = json.dumps(values, indent=2, ensure_ascii=False) + "\n"
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(text.encode(errors="backslashreplace"))
            file.flush()
            os.fsync(handle)
        if path.exists():
            shutil.copymode(path, name)
            _keep_comments(path)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def _keep_comments(path: Path) -> None:
    """Writing JSON drops them, so a file that is not plain JSON is kept beside the new one."""
    try:
        json.loads(path.read_bytes().strip() or b"{}")
    except ValueError:
        shutil.copy2(path, f"{path}.bak")
