"""`sleuth serve`."""

import logging
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Annotated

from typer import Option

from sleuth.cli import options
from sleuth.cli.terminal import say
from sleuth.settings import Settings, load_settings


def serve(
    repo: Annotated[
        list[str] | None,
        Option(
            help="A folder, a git URL, or a name in the shared store. Repeatable.",
            show_default="the working tree, unless there are tenants or a queue",
        ),
    ] = None,
    host: Annotated[
        str, Option(help="The address to listen on. Any but loopback needs keys or tenants.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65_535, help="0 picks a free one.")] = 8000,
    model: Annotated[str | None, Option(help="PROVIDER:NAME.")] = None,
    sandbox: options.SandboxChoice = None,
) -> None:
    """Serve the HTTP API and MCP, and keep the repositories indexed."""
    from sleuth import logs

    settings = load_settings(model=model, sandbox=sandbox)
    log_format = settings.log_format or ("json" if settings.queue_url else None)
    with logs.logged(log_format):
        tell = logging.getLogger(__name__).info if log_format else say
        _serve(repo or [], host, port, settings, tell)


def _serve(
    repos: list[str], host: str, port: int, settings: Settings, tell: Callable[[str], None]
) -> None:
    from sleuth.server.http.access import Access
    from sleuth.server.http.app import create_app
    from sleuth.server.http.server import Server, listen, url_of
    from sleuth.server.runtime import Host
    from sleuth.server.tenancy import Tenancy

    ids = _tenant_ids(settings)
    tenants = len(ids)
    shared = bool(tenants or settings.queue_url)  # a cluster may start before its first tenant
    access = Access.for_address(host, tenants=shared)
    keyless = not access.digests and (tenants or access.exposed)
    if repos and (keyless or settings.tenant in ids):
        repos = []
        tell(
            "--repo is ignored, since no key would open it. Give it to a tenant with "
            "`sleuth tenant update ID --repo`, or set SLEUTH_API_KEYS and a SLEUTH_TENANT "
            "that no tenant has."
        )
    with listen(host, port) as listener:
        tenancy = Tenancy(Host(repos if repos or shared else [None], settings))
        held = [repository.name for repository in tenancy.host.own.repositories]
        if tenants or not held:
            held.append(f"{tenants} tenant{'s' if tenants != 1 else ''}")
        ready = f"Serving {', '.join(held)} at {url_of(listener)} (Ctrl-C stops it)"
        server = Server(create_app(tenancy, access), tenancy, lambda: tell(ready))
        with suppress(KeyboardInterrupt):  # raised again once the server has stopped in order
            server.run([listener])


def _tenant_ids(settings: Settings) -> list[str]:
    from sleuth.state.database import open_state
    from sleuth.state.tenants import Tenants

    with closing(open_state(settings)) as database:
        return [tenant.id for tenant in Tenants(database).list()]
