"""Each test of the tables runs on SQLite and on PostgreSQL."""

from contextlib import closing

import pytest

from sleuth.settings import load_settings
from sleuth.state.database import open_state
from sleuth.state.runs import Runs


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
    return load_settings(home=tmp_path, state_url=url)


@pytest.fixture
def database(settings):
    with closing(open_state(settings)) as opened:
        yield opened


@pytest.fixture
def runs(database):
    return Runs(database, "default")
