import uuid

import pytest

from tests.http.harness import running


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
def client(server):
    """One with conversations of its own."""
    with server.client(**{"X-Client-Id": uuid.uuid4().hex}) as client:
        yield client
    server.script.go.set()
