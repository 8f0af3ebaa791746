from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from sleuth.errors import UsageError
from sleuth.sources import Registered
from sleuth.state import quota, schema
from sleuth.state.configs import Configs
from sleuth.state.conversations import Carried, Conversations
from sleuth.state.jobs import Jobs
from sleuth.state.protocol import FencedOut
from sleuth.state.quota import OverLimit, Quota
from sleuth.state.runs import Runs
from sleuth.state.tenants import Tenants, Terms, while_it_exists

TERMS = Terms(
    name="Société 価格",
    tone="Brief; 'plain'",
    repositories=(Registered("shop", "/données/shop", "shop@1"),),
    settings={"max_rounds": 2},
    requests_per_minute=5,
    tokens_per_day=10**10,
)


def populate(database, tenant_id):
    """A row in every table. Gives the key."""
    tenant, key = Tenants(database).add(tenant_id, TERMS)
    runs, talks = Runs(database, tenant_id), Conversations(database, tenant_id, "/shop")
    runs.start("r1", "/shop", "a\0b \udce9?", None)
    runs.append("r1", {"type": "step"})
    runs.finish("r1", "done", {"answer": "価格"})
    runs.examples("/shop").keep("r1", "?", ["print(1)"], 0.9)
    talks.append(talks.new("vim").id, [{"n": 1}, {"n": 2}], Carried("so far", 1, {"a": 1}), "Title")
    Configs(database, tenant_id).change(lambda _: {"profile": "general"})
    Quota(database, tenant).count_tokens(5_000_000_000)
    job = {
        "id": "j1",
        "kind": "evaluation",
        "lane": "evaluations",
        "payload": "{}",
        "status": "done",
    }
    counts = {"attempt": 1, "deaths": 0, "created_at": datetime.now(UTC)}
    with database.writing() as connection:  # by hand, since SQLite has no queue
        connection.execute(schema.jobs.insert(), {"tenant": tenant_id, **job, **counts})
    Jobs(database, tenant_id).keep_files("j1", {"results.csv": b"\xef\xbb\xbfid\0"})
    return key


def rows(database):
    with database.reading() as connection:
        return {
            table.name: sorted(map(tuple, connection.execute(sa.select(table))), key=repr)
            for table in schema.metadata.sorted_tables
        }


def test_a_key_names_its_tenant_and_is_not_stored(database):
    tenants = Tenants(database)
    assert tenants.identify("") == (None, False)
    (one, key), (two, other) = tenants.add("one", TERMS), tenants.add("two", Terms())
    assert [tenants.identify(k)[0] for k in (key, other)] == tenants.list() == [one, two]
    assert one.terms == TERMS and key[7:] not in repr(rows(database))
    for wrong in ("", key[:-1], key.upper(), "\0\udce9", rows(database)["tenant_keys"][0][0]):
        assert tenants.identify(wrong) == (None, True)


@pytest.mark.parametrize("wrong", ["", "Acme", "a b", "-a", "a:b", "a" * 65, "a\n", "taken"])
def test_an_id_is_plain_and_used_once(database, wrong):
    Tenants(database).add("taken", Terms())
    with pytest.raises(UsageError):
        Tenants(database).add(wrong, Terms())


def test_an_old_key_lasts_only_for_the_overlap(database):
    tenants = Tenants(database)
    keys = [tenants.add("one", Terms())[1], tenants.add("two", Terms())[1]]
    keys.append(tenants.rotate("one", timedelta(hours=1)))
    assert [bool(tenants.identify(key)[0]) for key in keys] == [True, True, True]
    with database.writing() as connection:  # an hour passes
        expiring = schema.keys.update().where(schema.keys.c.expires_at.is_not(None))
        connection.execute(expiring.values(expires_at=datetime.now(UTC)))
    assert [bool(tenants.identify(key)[0]) for key in keys] == [False, True, True]
    keys.append(tenants.rotate("one"))
    assert [bool(tenants.identify(key)[0]) for key in keys] == [False, True, False, True]


def test_removal_empties_every_table_of_that_tenant_alone(database):
    populate(database, "stays")
    before = rows(database)
    assert all(before.values())
    populate(database, "goes")
    Tenants(database).remove("goes")
    assert rows(database) == before


def test_a_removed_tenant_cannot_write_for_its_successor(database):
    tenants = Tenants(database)
    runs = Runs(while_it_exists(database, tenants.add("one", Terms())[0]), "one")
    tenants.update("one", lambda _: TERMS)
    runs.start("a", "/shop", "?", None)
    tenants.remove("one")
    tenants.add("one", Terms())
    with pytest.raises(FencedOut):
        runs.start("b", "/shop", "?", None)


def test_changes_at_once_are_all_kept(database):
    configs = Configs(database, "one")
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: configs.change(lambda old: {**(old or {}), n: 1}), "abcdefghijkl"))
    assert sorted(configs.read()) == list("abcdefghijkl")


def test_requests_at_once_are_counted_exactly_and_limits_renew(database, monkeypatch):
    tenant, _ = Tenants(database).add("one", Terms(requests_per_minute=5, tokens_per_day=100))
    own, now = Quota(database, tenant), datetime(2030, 1, 1, 23, 59, tzinfo=UTC)
    monkeypatch.setattr(quota, "_now", lambda: now)

    def wait(check):
        try:
            return check()
        except OverLimit as error:
            return error.retry_seconds

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(wait, [own.count_request] * 12)).count(None) == 5
        list(pool.map(own.count_tokens, [11] * 9))
    assert wait(own.check_tokens) is None
    own.count_tokens(1)
    now += timedelta(seconds=45)
    assert (wait(own.count_request), wait(own.check_tokens)) == (15, 15)
    now += timedelta(seconds=15)
    assert (wait(own.count_request), wait(own.check_tokens)) == (None, None)
    own.count_tokens(7)
    assert own.tokens_today() == 7
