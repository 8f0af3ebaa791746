"""Makes a repository's lab image. No other step has a network, and only a user starts it."""

import codecs
import contextlib
import json
import posixpath
import tarfile
import tempfile
from collections.abc import Callable, Iterable
from typing import IO, Any

import docker
from docker.errors import ImageNotFound

from sleuth.index.repository import Repository
from sleuth.lab.container import ROOT, WORK, Container, ScriptError, connect, image_config
from sleuth.lab.contents import find_programs
from sleuth.lab.images import Record, image_name, manifest_digests, record_path, write_record
from sleuth.lab.layout import GIVE_SHELL, INSTALLING, KEEP, PREPARE, lasting_environment
from sleuth.lab.network import NetworkSettings, network_settings
from sleuth.lab.protocol import LabError
from sleuth.lab.recipes import Plan, propose
from sleuth.lab.tree import Tree, pack_files, pack_tree
from sleuth.sandbox.engine import ENGINE_ERRORS, reason
from sleuth.sandbox.interpreter import one_line
from sleuth.settings import Settings

__all__ = ["Plan", "Record", "build", "network_mode", "propose", "remove"]

SETUP_SECONDS = 3_600
MAX_LOG_BYTES = 100_000_000
_USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

Show = Callable[[str], None]
"""Takes progress as it comes, in pieces that need not be whole lines."""


def network_mode() -> str:
    """`bridge`; or `host`, on an engine that has no bridge."""
    with contextlib.closing(connect()) as api:
        try:
            return "bridge" if api.networks(names=["bridge"]) else "host"
        except ENGINE_ERRORS as error:
            raise LabError(f"Docker cannot list its networks: {reason(error)}.") from None


def build(
    plan: Plan, repository: Repository, settings: Settings, show: Show = lambda _: None
) -> Record:
    """Carry out a plan that the user has approved. If it fails, an earlier image stays in use."""
    manifests = manifest_digests(repository, settings)
    image, mode, network = image_name(repository), network_mode(), network_settings()
    for note in network.notes:
        show(f"{note}\n")
    with contextlib.closing(connect()) as api, tempfile.TemporaryFile() as archive:
        api.timeout = SETUP_SECONDS
        tree = pack_tree(repository.root, settings, archive, settings.lab_disk_mb * 2**20 // 2)
        container = Container(api, ROOT)
        try:
            base = _base_image(api, plan, archive, mode, network, show)
            lasting = lasting_environment(_path_of(image_config(api, base) or {}))
            _start(container, base, mode, plan)
            container.unpack(archive, WORK)
            _install(container, plan, tree, network, lasting, show)
            programs = find_programs(container, lasting["PATH"], repository.name)
            changes = [f"ENV {name}={json.dumps(value)}" for name, value in lasting.items()]
            show("Saving the image.\n")
            name, _, tag = image.partition(":")
            earlier = api.images(image, quiet=True)
            api.commit(container.name, name, tag, changes=changes)
        except (ScriptError, *ENGINE_ERRORS) as error:
            raise LabError(f"The lab could not be set up: {reason(error)}.") from None
        finally:
            container.remove()
        for old in earlier:
            with contextlib.suppress(*ENGINE_ERRORS):  # a question may be using it
                api.remove_image(old)
    record = Record(
        image=image, base=plan.base, command=plan.command, manifests=manifests, programs=programs
    )
    write_record(repository, settings, record)
    return record


def remove(repository: Repository, settings: Settings) -> bool:
    """Delete the repository's lab image. False if it had none."""
    path = record_path(repository, settings)
    existed = path.exists()
    with contextlib.closing(connect()) as api:
        try:
            api.remove_image(image_name(repository))
            existed = True
        except ImageNotFound:
            pass
        except ENGINE_ERRORS as error:
            raise LabError(f"Docker cannot remove the lab's image: {reason(error)}.") from None
    path.unlink(missing_ok=True)
    return existed


def _base_image(
    api: docker.APIClient,
    plan: Plan,
    archive: IO[bytes],
    mode: str,
    network: NetworkSettings,
    show: Show,
) -> str:
    if plan.context is None:
        if image_config(api, plan.base) is None:
            show(f"Pulling {plan.base}.\n")
            try:
                _follow(api.pull(plan.base, stream=True, decode=True), show)
            except (ScriptError, *ENGINE_ERRORS) as error:
                why = f"{plan.base} could not be pulled ({reason(error)})"
                raise LabError(f"The image {why}. Check the network, or give --image.") from None
        return plan.base
    proxies = {k: v for k, v in network.environment.items() if k.lower().endswith("_proxy")}
    with tempfile.TemporaryFile() as context:
        _narrow(archive, plan.context, context)
        events = api.build(
            fileobj=context,
            custom_context=True,
            dockerfile=posixpath.relpath(plan.base, plan.context),
            network_mode="host" if mode == "host" else None,
            buildargs=proxies,
            use_config_proxy=False,
            forcerm=True,
            rm=True,
            decode=True,
        )
        try:
            return _follow(events, show)
        except (ScriptError, *ENGINE_ERRORS) as error:
            why = f"{plan.base} could not be built ({reason(error)})"
            raise LabError(f"{why}. Build it with Docker yourself, and give --image.") from None


def _narrow(archive: IO[bytes], folder: str, into: IO[bytes]) -> None:
    """Copy the part of an archive that is under a folder."""
    prefix = "" if folder == "." else f"{folder}/"
    archive.seek(0)
    with tarfile.open(fileobj=archive) as whole, tarfile.open(fileobj=into, mode="w") as part:
        for entry in whole:
            if entry.name.startswith(prefix):
                content = whole.extractfile(entry) if entry.isfile() else None
                entry.name, entry.pax_headers = entry.name.removeprefix(prefix), {}
                part.addfile(entry, content)
    into.seek(0)


def _follow(events: Iterable[dict[str, Any]], show: Show) -> str:
    """Show a pull or a build. Gives the id of the image that a build made."""
    made = ""
    for event in events:
        if problem := event.get("error") or (event.get("errorDetail") or {}).get("message"):
            raise ScriptError(one_line(problem))
        if event.get("status") == "Pull complete":
            show(f"Pulled the layer {event.get('id')}.\n")
        show(event.get("stream", ""))
        made = (event.get("aux") or {}).get("ID", made)
    return made


def _path_of(config: dict[str, Any]) -> str:
    variables = dict(entry.partition("=")[::2] for entry in config.get("Env") or ())
    return str(variables.get("PATH", _USUAL_PATH))


def _start(container: Container, image: str, mode: str, plan: Plan) -> None:
    try:
        container.start(
            image,
            network_mode=mode,
            cap_drop=["NET_RAW", "MKNOD"],
            security_opt=["no-new-privileges"],
            pids_limit=4096,
        )
        container.require_tools()
        container.script(PREPARE)
    except (ScriptError, *ENGINE_ERRORS) as error:
        raise LabError(
            f"{plan.base} cannot serve as a lab ({reason(error)}). Give --image one that has a "
            "shell and the usual tools, as Debian and Alpine do."
        ) from None


def _install(
    container: Container,
    plan: Plan,
    tree: Tree,
    network: NetworkSettings,
    lasting: dict[str, str],
    show: Show,
) -> None:
    """The network's settings are the command's alone, so the image keeps none of them."""
    if plan.command:
        container.unpack(pack_files(network.files), "/")
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        done = container.run(
            ["/bin/sh", "-c", plan.command],
            INSTALLING | lasting | network.environment,
            SETUP_SECONDS,
            MAX_LOG_BYTES,
            lambda data: show(decoder.decode(data)),
        )
        if done.exit_code:
            last = done.output[-500:].decode(errors="replace").strip().rpartition("\n")[2]
            how = f"ended with status {done.exit_code}"
            how = f"reached its limit of {done.stopped_by}" if done.stopped_by else how
            raise LabError(
                f"The install command {how} ({one_line(last) or 'no output'}), so no image was "
                "made. Give another with --command, or another base with --image."
            )
    container.script(GIVE_SHELL)
    container.script(KEEP, "".join(f"{path}\0" for path in tree.paths).encode())
