import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from sleuth.state.conversations import Carried, Conversations, UnknownConversation
from sleuth.state.postgres import PostgresDatabase
from sleuth.state.sqlite import MemoryDatabase, SqliteDatabase

ODD = "価格 \0 \ud800 '; --"


@pytest.fixture(params=["sqlite", "postgresql", "memory"])
def database(request, tmp_path):
    kinds = {
        "sqlite": lambda: SqliteDatabase(tmp_path),
        "postgresql": lambda: PostgresDatabase(request.getfixturevalue("postgres_url")),
        "memory": MemoryDatabase,
    }
    with closing(kinds[request.param]()) as opened:
        yield opened


@pytest.fixture
def store(database):
    return Conversations(database, ODD, ODD)


def test_any_text_comes_back_and_the_first_title_stays(store):
    made = store.new(ODD)
    store.append(made.id, [{"n": ODD}, {"n": 2}], Carried(), ODD)
    store.append(made.id, [{"n": 3}, {"n": 4}], carried := Carried(ODD, 1, {ODD: 1}), "later")
    assert store.read(made.id) == (4, [{"n": ODD}, {"n": 2}, {"n": 3}, {"n": 4}], carried)
    assert store.read(made.id, 1)[1] == [{"n": 4}]
    assert store.read(made.id, 0, unsummarised=True)[1] == [{"n": 2}, {"n": 3}, {"n": 4}]
    assert store.current(ODD).title == ODD


def test_a_turn_is_saved_whole_or_not_at_all(store):
    made = store.new("vim")
    with pytest.raises(TypeError):
        store.append(made.id, [{"n": 1}, {"n": object()}], Carried("summary", 1), "title")
    assert store.read(made.id) == (0, [], Carried())


def test_threads_agree_on_the_current_one_and_never_split_a_turn(store):
    def turn(number):
        store.append(store.current_or_new("vim").id, [{"n": number}] * 2, Carried(), "")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(turn, range(24)))
    total, messages, _ = store.read(store.current("vim").id)
    assert total == 48 and messages[::2] == messages[1::2]


def test_deleting_removes_the_messages(store, database):
    made = store.new("vim")
    store.append(made.id, [{}], Carried(), "")
    store.delete(made.id)
    with database.reading() as connection:
        assert connection.exec_driver_sql("SELECT * FROM messages").all() == []
    for unknown in (made.id, ODD):
        with pytest.raises(UnknownConversation):
            store.append(unknown, [{}], Carried(), "")


@pytest.mark.parametrize(("number", "titles"), [(1, []), (2, ["Who calls total?"])])
def test_every_format_opens(tmp_path, number, titles):
    with closing(sqlite3.connect(tmp_path / "state.db")) as connection:
        connection.executescript(
            Path(__file__).with_name(f"format_{number}.sql").read_text("utf-8")
        )
    with closing(SqliteDatabase(tmp_path)) as opened:
        store = Conversations(opened, "default", "/shop")
        assert [found.title for found in store.list()] == titles
        current = store.current_or_new("default")
        store.append(current.id, [{}], Carried(), "")
        assert len(store.read(current.id)[1]) == 1 + 2 * len(titles)


def test_one_with_only_a_title_is_listed_only_on_request(store):
    store.new("web")
    store.set_title(store.new("web").id, ODD)
    assert store.list() == []
    assert [each.title for each in store.list(titled=True)] == [ODD]
