"""The folders in which package managers keep what they install."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import basename, dirname

from sleuth.index.repository import enclosing_checkout

_MANIFESTS = {
    "pyproject.toml",
    "setup.py",
    "requirements.txt",
    "package.json",
    "go.mod",
    "Cargo.toml",
}
_MAX_PROJECTS = 200


@dataclass(slots=True)
class Places:
    """Each list has the most specific folder first."""

    site_packages: list[Path] = field(default_factory=list)
    node_modules: list[Path] = field(default_factory=list)
    vendor: list[Path] = field(default_factory=list)
    go_caches: list[Path] = field(default_factory=list)
    cargo_registries: list[Path] = field(default_factory=list)
    bound: Path | None = None
    """No link may lead out of this folder."""

    def allow(self, folder: Path) -> bool:
        return self.bound is None or Path(os.path.realpath(folder)).is_relative_to(self.bound)


def in_repository(root: Path, paths: Iterable[str], *, look_above: bool) -> Places:
    """Beside each manifest. With `look_above`, also at the top of the checkout around the root."""
    inner = sorted({dirname(path) for path in paths if basename(path) in _MANIFESTS}, key=len)
    top = (enclosing_checkout(root) if look_above else None) or root
    projects = dict.fromkeys([root, *(root / folder for folder in inner[:_MAX_PROJECTS]), top])
    places = Places(bound=top)
    for project in projects:
        for marker in sorted(project.glob("*/pyvenv.cfg")):
            places.site_packages += filter(places.allow, site_packages(marker.parent))
        places.node_modules.append(project / "node_modules")
        places.vendor.append(project / "vendor")
    return places


def of_user() -> Places:
    """The active environment, and the user's caches."""
    home, given = Path.home(), os.environ.get
    active = filter(None, (given("VIRTUAL_ENV"), given("CONDA_PREFIX")))
    go_path = Path(given("GOPATH", "").split(os.pathsep)[0] or home / "go")
    return Places(
        site_packages=[site for prefix in active for site in site_packages(Path(prefix))],
        go_caches=[Path(given("GOMODCACHE") or go_path / "pkg" / "mod")],
        cargo_registries=sorted(
            Path(given("CARGO_HOME") or home / ".cargo").glob("registry/src/*")
        ),
    )


def site_packages(prefix: Path) -> Iterator[Path]:
    yield from sorted(prefix.glob("lib/*/site-packages"))
    yield from prefix.glob("Lib/site-packages")
