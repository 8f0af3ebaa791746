"""The dependencies in the lab's image, copied out once. The image is never started for this."""

import re
import shutil
import tarfile
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryFile

from sleuth.errors import SleuthError
from sleuth.index.detect import SECRET, refusal_by_name
from sleuth.index.formats.content import MAX_TEXT_BYTES
from sleuth.index.packages.places import Places, site_packages
from sleuth.index.repository import Repository, key_of
from sleuth.lab.images import read_record
from sleuth.lab.protocol import LabError
from sleuth.settings import Settings
from sleuth.store.lock import exclusive

_STORE = "opt/sleuth"
_PREFIXES = (f"{_STORE}/venv", "opt/venv", "usr/local")
_COPIED = (_STORE, "opt/venv", "usr/local/cargo/registry/src", "go/pkg/mod")
_WANTED = re.compile(r"/(?:site-packages|node_modules|vendor|registry/src)/|@v\d")
_UNSAFE = re.compile(r"^/|(?:^|/)\.\.(?:/|$)|[\\:]")
_COMPILED = (".pyc", ".so", ".mo", ".node", ".zip")


def in_lab_image(repository: Repository, settings: Settings) -> Places:
    """Empty, unless the repository has a lab and Docker answers."""
    record = read_record(repository, settings)
    image = settings.lab_image or (record and record.image)
    folder = None
    if image:
        with suppress(LabError):
            folder = _copy_of(image, settings)
    if folder is None:
        return Places()
    built = folder / _STORE / "built"
    return Places(
        site_packages=[site for prefix in _PREFIXES for site in site_packages(folder / prefix)],
        node_modules=[built / "node_modules", *sorted(built.glob("*/node_modules"))],
        vendor=[built / "vendor"],
        go_caches=[folder / _STORE / "go", folder / "go/pkg/mod"],
        cargo_registries=[
            *folder.glob(f"{_STORE}/home/.cargo/registry/src/*"),
            *folder.glob("usr/local/cargo/registry/src/*"),
        ],
    )


def _copy_of(image: str, settings: Settings) -> Path | None:
    from docker.errors import DockerException, ImageNotFound, NotFound

    from sleuth.lab.container import connect

    try:
        with closing(connect()) as api:
            about = api.inspect_image(image)  # type: ignore[no-untyped-call]
            id, environment = about["Id"], (about.get("Config") or {}).get("Env") or ()
            pythons = re.findall(r"\bPYTHON_VERSION=(\d\.\d+)", " ".join(environment))
            sites = [f"usr/local/lib/python{version}/site-packages" for version in pythons]
            folder = settings.home / "packages" / key_of("image", f"{settings.tenant}\0{id}")
            with exclusive(folder / "lock"):
                if not (folder / "whole").exists():
                    container = api.create_container(id, ["true"], network_disabled=True)["Id"]
                    try:
                        for path in (*_COPIED, *(sites or ["usr/local/lib"])):
                            with suppress(NotFound):
                                chunks, _ = api.get_archive(container, f"/{path}")
                                _unpack(chunks, folder / "files", path.rpartition("/")[0])
                    finally:
                        api.remove_container(container, v=True)
                    (folder / "whole").touch()
            return folder / "files"
    except ImageNotFound:
        return None
    except (DockerException, OSError, tarfile.TarError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise SleuthError(f"The packages in the lab's image cannot be read: {cause}.") from None


def _unpack(chunks: Iterable[bytes], root: Path, parent: str) -> None:
    """Only regular files, so that no link in the image can lead out of the folder."""
    with TemporaryFile() as spool:
        spool.writelines(chunks)
        spool.seek(0)
        with tarfile.open(fileobj=spool) as archive:
            for member in archive:
                path = f"{parent}/{member.name}"
                if not (member.isfile() and member.size <= MAX_TEXT_BYTES and _is_wanted(path)):
                    continue
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                if source := archive.extractfile(member):
                    with (root / path).open("wb") as copy:
                        shutil.copyfileobj(source, copy)


def _is_wanted(path: str) -> bool:
    is_source = not path.endswith(_COMPILED) and refusal_by_name(path) != SECRET
    return is_source and bool(_WANTED.search(path)) and not _UNSAFE.search(path)
