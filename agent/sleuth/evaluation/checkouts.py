"""Finds the code that a question is about, at the right commit, without touching a user's tree."""

import re
import shutil
from importlib import metadata, util
from pathlib import Path

from filelock import FileLock

from sleuth.errors import SleuthError
from sleuth.evaluation.questions import Origin
from sleuth.index import git
from sleuth.index.repository import enclosing_checkout, locate
from sleuth.settings import Settings
from sleuth.workspace.workspace import Workspace

_REVISION = re.compile(r"\w[\w./-]*")
_SECONDS = 600


def find_code(origin: Origin, home: Path, repo: str | None, checkouts: Path | None) -> str | None:
    """What to pass as a repository. `repo` and `checkouts` stand in for what the set names."""
    if origin.package and repo is None:
        return str(_installed(origin.package))
    source = repo or origin.source
    if checkouts and origin.name and repo is None:
        source = str(checkouts / origin.name)
    if not origin.commit and not origin.folder:
        return source
    repository = locate(source, home)
    root = repository.root
    if origin.commit:
        root = _at_commit(root, origin.commit, home / "clones" / f"{repository.key}-at")
    if not (root / origin.folder).resolve().is_relative_to(root.resolve()):
        raise SleuthError(f"The folder {origin.folder!r} is outside {repository.name}.")
    return str(root / origin.folder)


def without(hidden: list[Path], source: str | None, settings: Settings) -> Workspace:
    """The model must not find the reference answers, nor earlier results, in the repository."""
    workspace = Workspace(source, settings)
    root = workspace.repository.root if workspace.repository else None
    inside = [path.resolve() for path in hidden if root and root in path.resolve().parents]
    if not root or not inside:
        return workspace
    names = (path.relative_to(root).as_posix() for path in inside)
    patterns = ["/" + re.sub(r"[*?\[\\]", r"\\\g<0>", name) for name in names]
    return Workspace(
        source, settings.model_copy(update={"exclude": (*settings.exclude, *patterns)})
    )


def _installed(requirement: str) -> Path:
    name, _, version = requirement.partition("==")
    spec = util.find_spec(name) if name.isidentifier() else None
    if not spec or not spec.submodule_search_locations:
        raise SleuthError(f"The questions are about {name}, which is not installed. Install it.")
    if version and (present := metadata.version(name)) != version:
        raise SleuthError(f"The questions are about {name} {version}, not {present}. Install that.")
    return Path(spec.submodule_search_locations[0])


def _at_commit(root: Path, revision: str, store: Path) -> Path:
    """A clone of our own, because the user's tree may have edits or move on."""
    top = enclosing_checkout(root)
    try:
        if top is None or not _REVISION.fullmatch(revision):
            raise git.GitError("no such commit")
        sha = git.read(root, "rev-parse", "--verify", f"{revision}^{{commit}}").decode().strip()
    except git.GitError:
        raise SleuthError(
            f"{root} does not have the commit {revision!r}. Fetch it, or correct the set."
        ) from None
    folder = store / sha
    store.mkdir(parents=True, exist_ok=True)
    with FileLock(store / "lock"):
        if not folder.is_dir():
            draft = store / "draft"
            shutil.rmtree(draft, ignore_errors=True)
            clone = ("clone", "-q", "--no-checkout", "--", str(top), draft.name)
            git.manage(store, *clone, timeout=_SECONDS)
            git.manage(draft, "checkout", "-q", "--detach", sha, timeout=_SECONDS)
            draft.rename(folder)
    return folder / root.relative_to(top)
