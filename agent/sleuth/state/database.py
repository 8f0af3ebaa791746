"""Chooses the state database, and migrates it."""

import threading
from pathlib import Path

import sqlalchemy as sa

from sleuth.errors import needs_extra
from sleuth.settings import Settings
from sleuth.state.protocol import Database

FORMAT = 5
"""The newest migration. It is stated here so that a current database opens without Alembic."""

_MIGRATIONS = Path(__file__).parent / "migrations"
_ALEMBIC = threading.Lock()  # it keeps the running migration in module globals


def open_state(settings: Settings) -> Database:
    """This blocks. The caller closes it."""
    if settings.state_url is None:
        from sleuth.state.sqlite import SqliteDatabase

        return SqliteDatabase(settings.home)
    with needs_extra("SLEUTH_STATE_URL"):
        from sleuth.state.postgres import PostgresDatabase

        return PostgresDatabase(settings.state_url.get_secret_value())


def stored_format(connection: sa.Connection, tables: list[str]) -> str:
    """As `migrate` left it. Empty if it never ran."""
    query = sa.text("SELECT version_num FROM alembic_version")
    return str(connection.scalar(query)) if "alembic_version" in tables else ""


def migrate(connection: sa.Connection, revision: str = "head") -> None:
    """Bring a database to the newest format, inside the caller's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    with _ALEMBIC:
        command.upgrade(config, revision)
