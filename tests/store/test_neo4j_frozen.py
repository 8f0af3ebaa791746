import threading

import pytest
from pydantic import SecretStr

from sleuth.store.errors import StoreUnreachable
from sleuth.store.neo4j.connection import Connection
from tests.store.servers import Relay, listening, server_settings


def test_a_server_that_freezes_during_a_statement_is_given_up():
    flowing = threading.Event()
    flowing.set()
    with listening(Relay(lambda data: flowing.wait(60) and data)) as url:
        connection = Connection(url, "neo4j", SecretStr(server_settings()["store_password"]))
        assert connection.run("RETURN 1") == [[1]]
        flowing.clear()
        with pytest.raises(StoreUnreachable, match="Cannot reach Neo4j"):
            connection.run("RETURN 2")
        flowing.set()
        assert connection.run("RETURN 3") == [[3]]
