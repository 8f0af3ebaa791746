"""The copy of a working tree that a container is given."""

import io
import os
import re
import stat
import tarfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from sleuth.index.detect import refusal_by_name
from sleuth.index.listing import list_files
from sleuth.index.masking import is_private_key
from sleuth.index.patterns import Patterns
from sleuth.lab.protocol import LabError
from sleuth.settings import Settings

_NO_LINKS = sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))


@dataclass(frozen=True, slots=True)
class Tree:
    paths: list[str]
    secret: list[str]
    """The files that were left out because they may hold secrets."""


def pack_tree(root: Path, settings: Settings, into: IO[bytes], max_bytes: int) -> Tree:
    """Write a tar archive, without what is ignored, secret, or excluded by the user.

    A repository's own `exclude` and any `include` choose what to search. The code may still need
    those files in order to run, so they are copied.
    """
    listing = list_files(root, settings.home)
    excluded = Patterns(re.sub(r"^\./", "/", line.strip()) for line in settings.exclude)
    files = {path: found for path, found in listing.files.items() if not excluded.covers(path)}
    if (size := sum(found.size for found in files.values())) > max_bytes:
        raise LabError(
            f"The working tree takes {size / 2**20:,.0f} MB, and the lab has room for "
            f"{max_bytes / 2**20:,.0f}. Raise SLEUTH_LAB_DISK_MB, or exclude its large files."
        )
    tree = Tree([], [])
    with tarfile.open(fileobj=into, mode="w") as archive:
        for path, found in files.items():
            try:
                copied = not _is_secret(path) and _add_file(archive, path, found.location)
            except FileNotFoundError:
                continue
            except OSError as error:
                raise LabError(f"Cannot copy {path} to the lab: {error.strerror}.") from None
            (tree.paths if copied else tree.secret).append(path)
        for path in listing.skipped:
            if (root / path).is_symlink() and not _is_secret(path) and not excluded.covers(path):
                link = tarfile.TarInfo(path)
                link.type, link.linkname = tarfile.SYMTYPE, (root / path).readlink().as_posix()
                archive.addfile(link)
                tree.paths.append(path)
    return tree


def pack_files(files: Mapping[str, bytes]) -> IO[bytes]:
    """A tar archive to unpack at the root, of files given by absolute path."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path, content in files.items():
            entry = tarfile.TarInfo(path.lstrip("/"))
            entry.size, entry.mode, entry.mtime = len(content), 0o755, int(time.time())
            archive.addfile(entry, io.BytesIO(content))
    return packed


def _is_secret(path: str) -> bool:
    return refusal_by_name(path) == "may hold secrets"


def _add_file(archive: tarfile.TarFile, path: str, location: str) -> bool:
    with os.fdopen(os.open(location, os.O_RDONLY | _NO_LINKS), "rb") as file:
        if is_private_key(file.read(200).decode("utf-8-sig", errors="replace")):
            return False
        file.seek(0)
        status = os.fstat(file.fileno())
        entry = tarfile.TarInfo(path)
        entry.size, entry.mtime = status.st_size, int(status.st_mtime)
        # Windows keeps no such bit, and a script that cannot be run is the worse mistake.
        entry.mode = 0o755 if status.st_mode & stat.S_IXUSR or os.name == "nt" else 0o644
        archive.addfile(entry, file)
    return True
