"""`sleuth state`: moving what users keep."""

from contextlib import closing
from dataclasses import asdict

import typer

from sleuth.cli.options import Json
from sleuth.cli.terminal import out, out_json, say
from sleuth.errors import SleuthError, UsageError
from sleuth.settings import load_settings

app = typer.Typer(no_args_is_help=True, help="Move runs, conversations and tenants.")


@app.command()
def copy(as_json: Json = False) -> None:
    """Copy this machine's state into PostgreSQL. What is there already stays as it is."""
    from sleuth.state.configs import Configs
    from sleuth.state.copying import copy_state
    from sleuth.state.database import open_state
    from sleuth.state.sqlite import FILE_NAME, SqliteDatabase
    from sleuth.state.tenants import Tenants

    settings = load_settings()
    if settings.state_url is None:
        raise UsageError("Set SLEUTH_STATE_URL to the PostgreSQL database to copy into.")
    if not (settings.home / FILE_NAME).is_file():
        raise SleuthError(f"There is no {settings.home / FILE_NAME} to copy. Check SLEUTH_HOME.")
    with closing(open_state(settings)) as target, closing(SqliteDatabase(settings.home)) as source:
        tables = copy_state(source, target)
        for tenant in Tenants(source).list():
            if (Configs(source, tenant.id).read() or {}).get("persist_history") is False:
                say(f"{tenant.id} has persist_history off, but workers save every conversation.")
    if as_json:
        out_json({"tables": [asdict(table) for table in tables]})
        return
    for table in tables:
        skipped = (
            f", {table.skipped:,} skipped as the target has or had them" if table.skipped else ""
        )
        out(f"{table.table}: {table.copied:,} copied{skipped}")
