"""`sleuth worker`."""

from contextlib import ExitStack
from typing import Annotated

from typer import Option

from sleuth.cli import options
from sleuth.errors import needs_extra
from sleuth.settings import load_settings


def worker(
    concurrency: Annotated[int, Option(min=1, max=256, help="Jobs at once.")] = 16,
    lease: Annotated[
        int, Option(min=3, max=3600, help="Take over from a worker that is silent for so many s.")
    ] = 15,
    grace: Annotated[
        int, Option(min=0, max=86_400, help="On a stop, hand back what takes longer, in s.")
    ] = 30,
    probe_port: Annotated[
        int | None, Option(min=1, max=65_535, help="Answer /api/health and /api/ready there.")
    ] = None,
    probe_host: Annotated[str, Option(help="The address for --probe-port.")] = "127.0.0.1",
    model: Annotated[str | None, Option(help="PROVIDER:NAME.")] = None,
    sandbox: options.SandboxChoice = None,
) -> None:
    """Run the questions, indexing and evaluations that API processes queue."""
    import asyncio
    import signal

    from sleuth import logs

    with needs_extra("A worker"):
        from sleuth.cluster.probes import serve_probes
        from sleuth.cluster.worker import Worker

    settings = load_settings(model=model, sandbox=sandbox)

    async def run() -> None:
        running, loop = Worker(settings, concurrency, lease, grace), asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(running.stop))
        with ExitStack() as stack:
            if probe_port:
                probes = await serve_probes(probe_host, probe_port, running.why_not_ready)
                stack.callback(probes.close)
            await running.run()

    # psycopg cannot use Windows' default loop.
    runner = asyncio.Runner(loop_factory=asyncio.SelectorEventLoop)
    with logs.logged(settings.log_format or "json"), runner:
        runner.run(run())
