"""Python's standard library, and its common libraries for commands, HTTP and gRPC."""

from sleuth.index.frameworks import grpc
from sleuth.index.linking import shapes as s

METHODS = "{get,post,put,patch,delete,head,options}"
_URL = s.Arg(0, "url path")

RULES = (
    s.Main("python.main", "", file="__main__.py"),
    s.DottedPaths("python.dotted_path", "", {"task": "schedule"}),
    s.Runs("threading.target", "{threading,multiprocessing}.{Thread,Process}", s.Arg(1, "target")),
    s.Runs("asyncio.to_thread", "asyncio.to_thread", s.FIRST),
    s.Runs("futures.submit", "concurrent.futures.*Executor.{submit,map}", s.FIRST),
    s.Registers(
        "click.command", "{click,rich_click}*.{command,group}", "command", s.Arg(0, "name")
    ),
    s.Registers("typer.command", "typer.Typer.command", "command", s.Arg(0, "name")),
    s.Request("requests.request", f"requests{{,.Session}}.{METHODS}", _URL),
    s.Request("httpx.request", f"httpx{{,.Client,.AsyncClient}}.{METHODS}", _URL, has_base=True),
    s.Request("pytest.client", f"<fixtures>.*client.{METHODS}", _URL),
    s.EntryPoints("python.entry_point", ""),
    grpc.PYTHON,
)
