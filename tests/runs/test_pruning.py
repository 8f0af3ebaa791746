import os
import shutil
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from sleuth.cli.prune import prune as command
from sleuth.errors import UsageError
from sleuth.index.refresh import refresh
from sleuth.index.repository import locate
from sleuth.runs.pruning import prune
from sleuth.search.vector_cache import VectorCache
from sleuth.settings import Settings
from sleuth.state import schema
from sleuth.state.database import open_state
from sleuth.state.runs import Runs
from sleuth.store.protocol import EVERYTHING
from tests.index.project import Project
from tests.state.test_tenants import populate, rows


@pytest.fixture
def settings(tmp_path):
    return Settings(home=tmp_path / "home")


def indexed(tmp_path, name):
    project = Project(tmp_path, {f"{name}.py": f"def {name}():\n    pass\n"}, name=name)
    project.store = project.refresh().store
    with project.store.snapshot() as snapshot:
        project.gists = list(set(snapshot.gists(EVERYTHING).values()))
    return project


def age(home, days):
    for folder, _, _ in os.walk(home):
        os.utime(folder, (time.time() - days * 86_400,) * 2)


def test_a_deleted_folders_index_and_vectors_go_and_the_others_stay(
    tmp_path, settings, capsys, monkeypatch
):
    gone, kept = indexed(tmp_path, "gone"), indexed(tmp_path, "kept")
    vectors, texts = VectorCache(settings.home, "model"), gone.gists + kept.gists
    vectors.put(texts, np.ones((len(texts), 4), np.float32))
    shutil.rmtree(gone.root)
    monkeypatch.setenv("SLEUTH_HOME", str(settings.home))
    command(dry_run=True)
    assert f"index   {gone.root} (its folder is gone)" in capsys.readouterr().out
    planned = prune(settings, dry_run=True)
    assert gone.store.folder.exists() and len(vectors.get(texts)) == len(texts)
    done = prune(settings)
    assert done.caches == planned.caches and [c.kind for c in done.caches] == ["index", "vectors"]
    assert not gone.store.folder.exists() and set(vectors.get(texts)) == set(kept.gists)
    assert kept.refresh().parsed == 0 and prune(settings).caches == []


def test_reading_an_index_is_a_use_and_pruning_is_not(tmp_path, settings):
    idle, read = indexed(tmp_path, "idle"), indexed(tmp_path, "read")
    VectorCache(settings.home, "model").put(read.gists[:1], np.ones((1, 4), np.float32))
    age(settings.home, 40)
    assert prune(settings, unused=50).caches == []
    read.paths()
    assert [cache.name for cache in prune(settings).caches] == [str(idle.root)]
    assert idle.paths() == ["idle.py"]


def test_a_clone_stays_while_its_index_is_used(tmp_path, settings):
    url = Project(tmp_path, {"a.py": "a = 1"}).commit().root.as_uri()
    clone = locate(url, settings.home)
    refresh(clone, settings)
    age(settings.home / "clones", 40)
    assert prune(settings).caches == []
    age(settings.home, 40)
    assert [cache.kind for cache in prune(settings).caches] == ["index", "clone"]
    assert not clone.root.exists() and (locate(url, settings.home).root / "a.py").exists()


def test_what_is_being_written_or_only_linked_is_left(tmp_path, settings):
    project = indexed(tmp_path, "busy")
    (settings.home / "indexes" / "link").symlink_to(project.root)
    (project.store.folder / "link").symlink_to(project.root)
    with project.store.turn():
        pruned = prune(settings, unused=0)
    assert pruned.caches == [] and "is being written" in pruned.notes[0]
    assert len(prune(settings, unused=0).caches) == 1 and (project.root / "busy.py").exists()


@pytest.mark.parametrize("in_postgres", [False, True])
def test_records_go_only_past_a_given_age_and_only_the_tenants_own(tmp_path, request, in_postgres):
    url = request.getfixturevalue("postgres_url") if in_postgres else None
    settings = Settings(home=tmp_path, tenant="acme", state_url=url)
    with closing(open_state(settings)) as database:
        populate(database, "acme")
        populate(database, "globex")
        runs, long_ago = Runs(database, "acme"), datetime.now(UTC) - timedelta(days=100)
        runs.start("liked", "/shop", "?", None)
        runs.mark("liked", "good")
        with database.writing() as connection:
            connection.execute(schema.runs.update().values(finished_at=long_ago))
            connection.execute(schema.conversations.update().values(updated_at=long_ago))
        runs.start("recent", "/shop", "?", None)
        before = rows(database)
        prune(settings, unused=0)
        prune(settings, older_than=101)
        planned = prune(settings, older_than=99, dry_run=True)
        with pytest.raises(UsageError, match="older_than"):
            prune(settings, older_than=0)
        assert rows(database) == before
        done = prune(settings, older_than=99)
        assert (done.runs, done.conversations) == (planned.runs, planned.conversations) == (1, 1)
        assert {run.id for run in runs.list()} == {"liked", "recent"}
        assert [run.id for run in Runs(database, "globex").list()] == ["r1"]
        assert len(rows(database)["messages"]) == len(before["messages"]) // 2
