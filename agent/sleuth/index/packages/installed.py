"""Finds one package among the places, by its own name or by a name that imports it."""

import csv
import json
import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sleuth.errors import FieldError, NotFound, did_you_mean
from sleuth.index.packages.pins import Ecosystem, Pin, canonical
from sleuth.index.packages.places import Places
from sleuth.index.text import UnreadableError, decode, read_bytes

_NAME = re.compile(r"@?\w[\w.+~-]*(?:/\w[\w.+~-]*)*", re.ASCII)
_MAX_MANIFEST_BYTES = 10_000_000
_NEVER_SOURCE = {"node_modules", "__pycache__", ".git"}
_NOT_READ = (".pyc", ".mo", ".po", ".so", ".pyd")


@dataclass(frozen=True, slots=True)
class Installed:
    ecosystem: Ecosystem
    name: str
    version: str
    folder: Path
    modules: tuple[str, ...]
    """The names that import it."""
    recorded: tuple[str, ...] | None = None
    """Its files, where it shares the folder with other packages."""

    @property
    def label(self) -> str:
        return re.sub(r"[^\w@/.+~-]", "-", f"{self.name}@{self.version}")[:200]

    def paths(self) -> Iterator[str]:
        if self.recorded is not None:
            yield from self.recorded
            return
        for folder, inner, names in os.walk(self.folder):
            inner[:] = set(inner) - _NEVER_SOURCE
            yield from (Path(folder, name).relative_to(self.folder).as_posix() for name in names)


def checked_name(name: str) -> str:
    if len(name) > 214 or not _NAME.fullmatch(name):
        raise FieldError(
            "package", f"{name[:80]!r} is not a package's name. Give it as code imports it."
        )
    return name


def find(name: str, places: Places, pins: Sequence[Pin]) -> Installed | None:
    """Of several copies, one whose version is pinned."""
    found = [
        package
        for finder in (_python, _node, _go, _rust)
        for package in finder(name, places, pins)
        if places.allow(package.folder)
    ]
    pinned = [one for one in found if one.version in {pin.version for pin in pins_of(one, pins)}]
    return next(iter(pinned or found), None)


def pins_of(package: Installed, pins: Sequence[Pin]) -> list[Pin]:
    wanted = package.ecosystem, canonical(package.name)
    return [pin for pin in pins if (pin.ecosystem, canonical(pin.name)) == wanted]


def version_warning(package: Installed, pins: Sequence[Pin]) -> list[str]:
    own = pins_of(package, pins)
    if not own or package.version in {pin.version for pin in own}:
        return []
    return [
        f"{package.name} {package.version} is installed, but {own[0].file} pins "
        f"{own[0].version}. `{own[0].install}` installs that."
    ]


def not_installed(name: str, pins: Sequence[Pin]) -> NotFound:
    missing = "is not installed where Sleuth looks, and Sleuth downloads nothing"
    for pin in pins:
        if canonical(pin.name) == canonical(name) or _is_go_module(name, pin):
            cure = f"{pin.file} pins {pin.version}: run `{pin.install}`."
            return NotFound("package", f"{pin.name} {missing}. {cure}")
    cure = "Install the repository's dependencies, or activate the environment that has them."
    hint = did_you_mean(name, {pin.name for pin in pins})
    return NotFound("package", f"{name} {missing}. {cure}{hint}")


def _python(name: str, places: Places, pins: Sequence[Pin]) -> Iterator[Installed]:
    as_path = name.replace(".", "/")
    for site in places.site_packages:
        infos = {info: info.stem.partition("-") for info in sorted(site.glob("*.dist-info"))}
        named = [info for info in infos if canonical(infos[info][0]) == canonical(name)]
        if not named and not any(site.glob(f"{name.partition('.')[0]}*")):
            continue
        records = {info: _record(info) for info in named or infos if places.allow(info)}
        if not named:
            named = _providing(as_path, records)
        for info in named:
            files = records.get(info, ())
            code = (file for file in files if file.endswith((".py", ".pyi")))
            if modules := sorted({re.split(r"[/.]", file)[0] for file in code}):
                title, _, version = infos[info]
                yield Installed("python", canonical(title), version, site, (*modules,), files)


def _providing(path: str, records: dict[Path, tuple[str, ...]]) -> list[Path]:
    """Those with the longest start of the path, as several may share a namespace."""
    while path:
        starts = (f"{path}/", f"{path}.py")
        if found := [
            at for at, files in records.items() if any(f.startswith(starts) for f in files)
        ]:
            return found
        path = path.rpartition("/")[0]
    return []


def _record(info: Path) -> tuple[str, ...]:
    try:
        paths = [row[0] for row in csv.reader(_text(info / "RECORD").split("\n")) if row]
    except csv.Error:
        return ()
    # Scripts and data are installed outside the folder, and are not read.
    inside = (
        path for path in paths if not re.search(r"^/|(^|/)\.\.(/|$)|[\\:]|\.dist-info/", path)
    )
    return tuple(path for path in inside if not path.endswith(_NOT_READ))


def _node(name: str, places: Places, pins: Sequence[Pin]) -> Iterator[Installed]:
    title = "/".join(name.split("/")[: 2 if name.startswith("@") else 1])
    for modules in places.node_modules:
        hidden = modules.glob(f".pnpm/{title.replace('/', '+')}@*/node_modules")
        for folder in (at / title for at in (modules, *sorted(hidden))):
            try:
                version = str(json.loads(_text(folder / "package.json"))["version"])
            except (ValueError, LookupError, TypeError, RecursionError):
                continue
            yield Installed("node", title, version, folder, (title,))


def _go(name: str, places: Places, pins: Sequence[Pin]) -> Iterator[Installed]:
    for pin in sorted((p for p in pins if _is_go_module(name, p)), key=lambda p: -len(p.name)):
        if not _NAME.fullmatch(pin.name):
            continue
        for vendor in places.vendor:
            listed = rf"^# {re.escape(pin.name)} (v\S+)"
            if found := re.search(listed, _text(vendor / "modules.txt"), re.MULTILINE):
                yield Installed("go", pin.name, found[1], vendor / pin.name, (pin.name,))
        escaped = re.sub("[A-Z]", lambda capital: f"!{capital[0].lower()}", pin.name)
        for cache in places.go_caches:
            for folder in sorted(cache.glob(f"{escaped}@v*"), reverse=True):
                yield Installed("go", pin.name, folder.name.partition("@")[2], folder, (pin.name,))


def _is_go_module(name: str, pin: Pin) -> bool:
    """Its path, a package inside it, or its last part, as `go-smtp`."""
    unversioned = re.sub(r"/v\d+$", "", pin.name)
    is_named = f"{name}/".startswith(f"{pin.name}/") or f"/{unversioned}".endswith(f"/{name}")
    return pin.ecosystem == "go" and is_named


def _rust(name: str, places: Places, pins: Sequence[Pin]) -> Iterator[Installed]:
    """The registry holds every project's crates, so only those that this one pins count."""
    titles = {
        p.name for p in pins if p.ecosystem == "rust" and canonical(p.name) == canonical(name)
    }
    for title in filter(_NAME.fullmatch, sorted(titles)):
        for place in (*places.vendor, *places.cargo_registries):
            for folder in (place / title, *sorted(place.glob(f"{title}-[0-9]*"), reverse=True)):
                try:
                    about = tomllib.loads(_text(folder / "Cargo.toml"))["package"]
                    if about["name"] == title:
                        module = title.replace("-", "_")
                        yield Installed("rust", title, str(about["version"]), folder, (module,))
                except (ValueError, LookupError, TypeError, RecursionError):
                    continue


def _text(path: Path) -> str:
    try:
        return decode(read_bytes(str(path), _MAX_MANIFEST_BYTES))
    except (OSError, UnreadableError):
        return ""
