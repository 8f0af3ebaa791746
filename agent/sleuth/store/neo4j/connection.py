"""The one place that talks to the server. Each call is one statement and one round trip."""

import atexit
import logging
import re
import time
from collections.abc import Callable
from concurrent.futures import wait
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from neo4j import Driver, GraphDatabase, exceptions
from pydantic import SecretStr

from sleuth.settings import Settings
from sleuth.store.errors import ReadOnlyError, StoreError, StoreUnreachable
from sleuth.threads import start

OLDEST_VERSION = (5, 26)
CONNECT_SECONDS = 3.0
_ATTEMPTS = 5
_RACES = ("Statement.EntityNotFound", "Schema.EquivalentSchemaRuleAlreadyExists")
_FORBIDDEN = ("Security.Forbidden", "ForbiddenOnReadOnlyDatabase", "Statement.AccessMode")
_STOPPING = re.compile("shut ?down|shutting down|unavailable|has been terminated")
_NEEDED = f"Sleuth needs Neo4j {OLDEST_VERSION[0]}.{OLDEST_VERSION[1]} or later"

# The driver would print its own account of a failure that is already reported.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


class Connection:
    def __init__(self, url: str, user: str, password: SecretStr | None) -> None:
        parts = urlsplit(url)
        self.address = f"{parts.scheme}://{parts.netloc}"
        self._database = parts.path.strip("/") or None
        self._user = user
        self._driver = GraphDatabase.driver(
            self.address,
            auth=(user, password.get_secret_value()) if password else None,
            connection_timeout=CONNECT_SECONDS,
            connection_acquisition_timeout=CONNECT_SECONDS,
            liveness_check_timeout=5,  # less than a restart takes, which breaks those in the pool
            telemetry_disabled=True,
        )
        try:
            self._check_version(self._driver)
        except BaseException:
            self._driver.close()
            raise
        atexit.register(self._driver.close)

    def run(self, statement: str, **parameters: object) -> list[list[Any]]:
        """A statement that lost a race was rolled back whole, so it is safe to run again."""

        def send() -> list[list[Any]]:
            with self._driver.session(
                database=self._database, fetch_size=-1, notifications_min_severity="OFF"
            ) as session:
                return session.run(f"CYPHER 5 {statement}", parameters).values()

        attempt = 1
        while True:
            try:
                return self._while_it_answers(send)
            except (exceptions.GqlError, OSError) as error:
                if attempt == _ATTEMPTS or not _lost_a_race(error):
                    raise self._explained(error) from None
            time.sleep(0.05 * attempt)
            attempt += 1

    def _while_it_answers(self, send: Callable[[], list[list[Any]]]) -> list[list[Any]]:
        """A statement may take any time, as long as the server answers on another connection."""
        rows = start(send)
        while not wait([rows], CONNECT_SECONDS).done:
            self._driver.verify_connectivity()
        return rows.result()

    def _check_version(self, driver: Driver) -> None:
        try:
            agent = driver.get_server_info().agent
        except Exception as error:  # a failed handshake or look-up is none of the driver's own
            raise self._explained(error) from None
        version = re.search(r"(\d+)\.(\d+)", agent)
        if not version or (int(version[1]), int(version[2])) < OLDEST_VERSION:
            raise StoreError(f"The server at {self.address} is {agent}. {_NEEDED}: upgrade it.")

    def _explained(self, error: Exception) -> StoreError:
        server = f"Neo4j at {self.address}"
        if isinstance(error, exceptions.Neo4jError):
            code, cause = error.code or "", (error.message or "").partition("\n")[0].rstrip(".")
            if code.endswith(_FORBIDDEN):
                return ReadOnlyError(
                    f"{server} lets {self._user!r} read only. Ask for more rights."
                )
            if ".Security." in code:
                return StoreError(
                    f"{server} refused the password of {self._user!r} ({code.split('.')[-1]}). "
                    "Check SLEUTH_STORE_USER and SLEUTH_STORE_PASSWORD."
                )
            passing = isinstance(error, exceptions.TransientError) or _STOPPING.search(cause)
            kind = StoreUnreachable if passing else StoreError
            return kind(f"{server} failed: {cause[:300]}. Check the server, and try again.")
        if re.search("protocol versions|UnsupportedServerProduct", f"{error!r} {error}"):
            return StoreError(f"The server at {self.address} is too old. {_NEEDED}: upgrade it.")
        return StoreUnreachable(
            f"Cannot reach {server}. Start it, or check the host, the Bolt port and the "
            "encryption (bolt+s://) in SLEUTH_STORE_URL."
        )


def connect(settings: Settings) -> Connection:
    """A process keeps one pool for each server and user."""
    return _connect(settings.store_url, settings.store_user, settings.store_password)


_connect = cache(Connection)


def _lost_a_race(error: Exception) -> bool:
    return isinstance(error, exceptions.TransientError) or (
        isinstance(error, exceptions.Neo4jError) and (error.code or "").endswith(_RACES)
    )
