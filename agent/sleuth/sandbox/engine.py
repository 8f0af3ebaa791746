"""Reaches the Docker engine, and makes sure that it has the image."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import Any

import docker
from docker.errors import APIError, DockerException, ImageNotFound
from urllib3.exceptions import HTTPError

from sleuth.sandbox.interpreter import Unavailable, one_line
from sleuth.threads import in_thread

CONNECT_SECONDS = 5
CALL_SECONDS = 30
ABANDONED_SECONDS = 600
PULL_SILENCE_SECONDS = 60.0
PROGRESS_SECONDS = 2.0
ENGINE_ERRORS = (DockerException, HTTPError, OSError, ValueError)
"""The SDK lets through the errors of urllib3, of requests (`OSError`) and of parsing JSON."""

OR_MONTY = "or pass --sandbox monty."
OTHER_IMAGE = f"Set SLEUTH_SANDBOX_IMAGE to an image that has python3, {OR_MONTY}"


def connect() -> docker.APIClient:
    try:
        api = docker.from_env(timeout=CONNECT_SECONDS).api
    except Exception as error:  # a broken context, TLS file or ssh set-up raises nearly anything
        if "PermissionError" in str(error):
            cause, cure = "this user may not use Docker", "Join the docker group"
        else:
            cause, cure = "no Docker engine answers", "Start Docker or check DOCKER_HOST"
        raise Unavailable(cause, f"{cure}, {OR_MONTY}") from None
    api.timeout = CALL_SECONDS
    return api


def reason(error: Exception) -> str:
    return one_line(error.explanation or error if isinstance(error, APIError) else error)


def remove_container(api: docker.APIClient, name: str) -> None:
    """It may be gone or going already; so may the engine, which then removes it itself."""
    with contextlib.suppress(*ENGINE_ERRORS):
        api.remove_container(name, force=True)
    with contextlib.suppress(*ENGINE_ERRORS):
        api.wait(name, timeout=CONNECT_SECONDS, condition="removed")


def remove_abandoned(api: docker.APIClient, label: str) -> None:
    """A host killed between creating a container and starting it leaves one that never ran."""
    with contextlib.suppress(*ENGINE_ERRORS):
        for found in api.containers(all=True, filters={"label": label, "status": "created"}):
            if found["Created"] < time.time() - ABANDONED_SECONDS:
                api.remove_container(found["Id"])


async def ensure_image(api: docker.APIClient, image: str, notify: Callable[[str], None]) -> None:
    def inspect() -> Any:
        return api.inspect_image(image)  # type: ignore[no-untyped-call]

    try:
        try:
            details = await in_thread(inspect)
        except ImageNotFound:
            await _pull(api, image, notify)
            details = await in_thread(inspect)
    except TimeoutError:
        raise _not_pulled(image, f"no progress for {PULL_SILENCE_SECONDS:g} seconds") from None
    except ENGINE_ERRORS as error:
        raise _not_pulled(image, reason(error)) from None
    if (details.get("Config") or {}).get("Volumes"):
        raise Unavailable(f"the image {image} declares volumes, which are writable", OTHER_IMAGE)


async def _pull(api: docker.APIClient, image: str, notify: Callable[[str], None]) -> None:
    notify(f"Pulling the sandbox image {image}; this happens once.")
    async with asyncio.timeout(PULL_SILENCE_SECONDS):
        events = await in_thread(lambda: api.pull(image, stream=True, decode=True))
    progress = _Progress(lambda amount: notify(f"Pulling {image}: {amount}"))
    while True:
        async with asyncio.timeout(PULL_SILENCE_SECONDS):
            event = await in_thread(lambda: next(events, None))
        if event is None:
            break
        if problem := event.get("error") or (event.get("errorDetail") or {}).get("message"):
            raise _not_pulled(image, one_line(problem))
        progress.add(event)
    notify(f"Pulled {image}.")


def _not_pulled(image: str, why: str) -> Unavailable:
    return Unavailable(
        f"the image {image} could not be pulled ({why})",
        f"Check the network and SLEUTH_SANDBOX_IMAGE, {OR_MONTY}",
    )


class _Progress:
    """Sums the bytes of every layer, and reports them now and then."""

    def __init__(self, report: Callable[[str], None]) -> None:
        self._report = report
        self._done: dict[str, int] = {}
        self._sizes: dict[str, int] = {}
        self._due = 0.0

    def add(self, event: dict[str, Any]) -> None:
        layer, detail = event.get("id", ""), event.get("progressDetail") or {}
        if event.get("status") == "Download complete" and layer in self._sizes:
            self._done[layer] = self._sizes[layer]
        if event.get("status") != "Downloading" or not detail.get("total"):
            return
        self._done[layer], self._sizes[layer] = detail.get("current", 0), detail["total"]
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + PROGRESS_SECONDS
            done, size = sum(self._done.values()), sum(self._sizes.values())
            self._report(f"{done / 1e6:.0f} of {size / 1e6:.0f} MB")
