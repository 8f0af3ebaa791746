"""Turns what a user names, a folder or a git URL, into a folder on disk."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from sleuth.errors import SleuthError, UsageError

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://")
_SCP_FORM = re.compile(r"(?:[\w.+-]+@[\w.-]+|[\w-]{2,}(?:\.[\w-]+)*):.+", re.DOTALL)
_URL = re.compile(
    r"(?P<scheme>https?|ssh|git)://(?:(?P<user>[^/]*)@)?"
    r"(?P<place>(?:\w[\w.-]*|\[[0-9a-f:.]+\])(?::\d+)?/[^?#@]+)(?:[?#].*)?"
    r"|file://(?:localhost)?/.+"
    r"|(?!(?:https?|ssh|git|file):)(?:\w[\w.+-]*@)?\w[\w.-]*:(?![-:]|//)[^\s@]+",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Repository:
    root: Path
    name: str
    key: str
    """Stable and safe as a file name. Each working tree and each URL has its own."""
    url: str | None = None
    """Without credentials."""
    notes: tuple[str, ...] = ()


def locate(source: str | Path | None, home: Path) -> Repository:
    """Find a folder, or clone or update a URL under `home`. None is the tree we stand in."""
    if source is None:
        return _folder(_working_tree())
    text = str(source)
    if not text.strip() or "\0" in text:
        raise UsageError("The repository's name is empty or invalid. Give a folder or a git URL.")
    looks_remote = _SCHEME.match(text.strip()) or _SCP_FORM.fullmatch(text.strip())
    if isinstance(source, str) and looks_remote and not os.path.lexists(text):
        return _remote(text.strip(), home)
    return _folder(Path(os.path.expanduser(text)))  # noqa: PTH111 (Path's raises for "~nobody")


def printable(path: str) -> str:
    """A file name as valid Unicode: a byte that is not UTF-8 is spelled like `\\xe9`."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def enclosing_checkout(folder: Path) -> Path | None:
    return next((at for at in (folder, *folder.parents) if os.path.lexists(at / ".git")), None)


def _working_tree() -> Path:
    try:
        here = Path.cwd()
    except OSError:
        raise SleuthError("The current folder is gone. Change to one that exists.") from None
    checkout = enclosing_checkout(here)
    # A repository of dotfiles does not make every folder under the user's home one project.
    return here if checkout is None or checkout == Path.home() else checkout


def _folder(path: Path) -> Repository:
    shown = printable(str(path))
    try:
        root = Path(os.path.realpath(path, strict=True))
        os.scandir(root).close()
    except FileNotFoundError:
        raise SleuthError(f"There is no folder {shown!r}. Give a folder or a git URL.") from None
    except NotADirectoryError:
        raise SleuthError(f"{shown!r} is a file. Give the folder that holds it.") from None
    except OSError as error:
        raise SleuthError(f"Cannot open {shown!r}: {error.strerror}. Give another.") from None
    name = printable(root.name) or "root"
    return Repository(root, name, key_of(name, os.path.normcase(root)))


def _remote(url: str, home: Path) -> Repository:
    from sleuth.index.clone import synchronise

    public = _without_credentials(url)
    identity = public.rstrip("/").removesuffix(".git").rstrip("/")
    name = re.split("[/:]", identity)[-1] or "repository"
    key = key_of(name, identity)
    root = home.absolute() / "clones" / key
    notes = synchronise(root, url, public)
    return Repository(root.resolve(), name, key, public, notes)


def _without_credentials(url: str) -> str:
    found = _URL.fullmatch(url) if url.isprintable() else None
    if not found or (found["user"] or "").startswith("-"):
        # The URL is not repeated: in a malformed one there is no telling which part is a password.
        raise UsageError(
            "That is not a folder or a usable git URL. Write it like https://host/owner/name, "
            "git@host:owner/name, ssh://host/path or file:///path."
        )
    if not found["scheme"]:
        return url
    scheme = found["scheme"].lower()
    login = f"{found['user'].partition(':')[0]}@" if found["user"] and scheme == "ssh" else ""
    return f"{scheme}://{login}{found['place']}"


def key_of(name: str, identity: str) -> str:
    label = re.sub(r"[^A-Za-z0-9]+", "-", name)[:40].strip("-") or "repository"
    return f"{label}-{hashlib.sha256(os.fsencode(identity)).hexdigest()[:16]}"
