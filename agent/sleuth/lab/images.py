"""Which image a repository's lab uses, and whether it is still the right one."""

import hashlib
import re
from pathlib import Path
from posixpath import basename
from typing import Literal

from pydantic import BaseModel, ValidationError

from sleuth.index.listing import list_files
from sleuth.index.repository import Repository
from sleuth.lab.protocol import LabError
from sleuth.settings import Settings

_MANIFEST = re.compile(
    r"pyproject\.toml|setup\.(?:py|cfg)|.*requirements.*\.txt|(?:uv|poetry|yarn|Cargo)\.lock"
    r"|package(?:-lock)?\.json|pnpm-lock\.yaml|go\.(?:mod|sum|work)|Cargo\.toml|pom\.xml"
    r"|Dockerfile|\.?devcontainer\.json"
)


class Record(BaseModel):
    """What `sleuth lab setup` made."""

    version: Literal[1] = 1
    image: str
    base: str
    command: str
    manifests: dict[str, str]
    """The digest of each, as it was then."""
    programs: list[str] = []
    """Those that the set-up built, and the well-known ones that the image has."""


def image_name(repository: Repository) -> str:
    return f"sleuth-lab:{repository.key}"


def record_path(repository: Repository, settings: Settings) -> Path:
    return settings.home / "labs" / f"{repository.key}.json"


def read_record(repository: Repository, settings: Settings) -> Record | None:
    path = record_path(repository, settings)
    try:
        return Record.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except (OSError, ValidationError):
        raise LabError(f"{path} is damaged, or too new. Run `sleuth lab setup` again.") from None


def write_record(repository: Repository, settings: Settings, record: Record) -> None:
    path = record_path(repository, settings)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_text(record.model_dump_json(indent=2), encoding="utf-8")
    draft.replace(path)


def manifest_digests(repository: Repository, settings: Settings) -> dict[str, str]:
    digests = {}
    for path, found in list_files(repository.root, settings.home).files.items():
        if _MANIFEST.fullmatch(basename(path)) or re.fullmatch(r"requirements/.*\.txt", path):
            try:
                with Path(found.location).open("rb") as file:
                    digests[path] = hashlib.file_digest(file, "sha256").hexdigest()[:16]
            except OSError:
                digests[path] = "unreadable"
    return digests


def staleness(record: Record, repository: Repository, settings: Settings) -> str | None:
    """A sentence that names the manifests that have changed since the set-up, if any have."""
    now = manifest_digests(repository, settings)
    if changed := sorted({path for path, _ in now.items() ^ record.manifests.items()}):
        return (
            f"{some_of(changed)} changed after the lab was set up, so its dependencies may be out "
            "of date. Run `sleuth lab setup` again."
        )
    return None


def some_of(paths: list[str], limit: int = 6) -> str:
    more = f" and {len(paths) - limit:,} more" if len(paths) > limit else ""
    return ", ".join(paths[:limit]) + more
