"""A first index starts from the nearest existing one, and still equals a fresh one."""

import random
import shutil

import pytest

from sleuth.index.repository import locate
from sleuth.index.revisions import Revisions
from sleuth.index.versions import VersionIndexes
from sleuth.settings import Settings
from sleuth.store.errors import MissingIndexError
from sleuth.store.sqlite import SqliteStore
from tests.index.project import Project
from tests.index.test_refresh import CHOICES, change_at_random
from tests.store.test_conformance import everything

FILES = {
    f"m{n}.py": f"from m{n + 1} import f{n + 1}\ndef f{n}(): f{n + 1}()\n" for n in range(12)
} | {".env": "KEY=1\n", "logo.png": b"\x89PNG\0\0\0\xff"}


def state(refreshed):
    with refreshed.store.snapshot() as snapshot:
        return everything(snapshot), snapshot.entries(), snapshot.external_names()


def fresh_state(project, **settings):
    return state(project.refresh(home=project.home.with_name("fresh"), rebuild=True, **settings))


@pytest.fixture
def first(tmp_path):
    project = Project(tmp_path, FILES, name="first")
    assert project.refresh().parsed == 12
    return project


def test_a_second_checkout_parses_only_what_differs(first, tmp_path):
    before = state(first.refresh())
    files = FILES | {"m3.py": "def other(): ...\n", "new.py": "import m0\n"}
    del files["m7.py"]
    second = Project(tmp_path, files, name="second")
    refreshed = second.refresh()
    assert (refreshed.parsed, refreshed.removed, refreshed.notes) == (2, 0, ())
    assert state(refreshed) == fresh_state(second)
    assert state(first.refresh()) == before
    assert second.write({"m0.py": "x = 1\n"}).refresh().parsed == 1


def test_equal_checkouts_have_generations_of_their_own(first, tmp_path):
    second = Project(tmp_path, FILES, name="second")
    assert second.refresh().parsed == 0
    with first.snapshot() as one, second.snapshot() as other:
        assert one.summary().generation != other.summary().generation


def test_the_nearest_of_several_is_taken_and_the_others_stay_unused(first, tmp_path):
    edits = {f"m{n}.py": f"edited = {n}\n" for n in range(4)}
    Project(tmp_path, FILES | edits, name="edited").refresh()
    Project(tmp_path, FILES, name="latest").refresh()
    unrelated = Project(tmp_path, dict.fromkeys(FILES, "else_ = 1\n"), name="unrelated").refresh()
    used = unrelated.store.folder.stat().st_mtime_ns
    assert Project(tmp_path, FILES | edits, name="next").refresh().parsed == 0
    assert unrelated.store.folder.stat().st_mtime_ns == used


def test_another_tenant_gains_nothing(first, tmp_path):
    assert Project(tmp_path, FILES, name="theirs").refresh(tenant="other").parsed == 12
    assert Project(tmp_path, FILES, name="theirs too").refresh(tenant="other").parsed == 0
    assert Project(tmp_path, FILES, name="third").refresh(tenant="third").parsed == 12


def test_what_is_excluded_does_not_come_with_the_copy(first):
    refreshed = first.refresh(exclude=("m5.py",))
    assert refreshed.parsed == 0
    assert state(refreshed) == fresh_state(first, exclude=("m5.py",))


def test_a_rebuild_trusts_no_other_index(first, tmp_path):
    assert Project(tmp_path, FILES, name="second").refresh(rebuild=True).parsed == 12


@pytest.mark.parametrize("name", ["*.sqlite", "sample", "current"])
def test_a_damaged_index_is_passed_over_in_silence(first, tmp_path, name):
    [path] = first.home.glob(f"indexes/*/{name}")
    path.write_bytes(path.read_bytes()[:10])
    refreshed = Project(tmp_path, FILES, name="second").refresh()
    assert (refreshed.parsed, refreshed.notes) == (12, ())


def test_a_copy_that_is_not_yet_updated_is_never_read(first, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Project(tmp_path, FILES | {"m0.py": "x = 1\n"}, name="second").refresh(interrupt)
    [folder] = first.home.glob("indexes/second-*")
    with pytest.raises(MissingIndexError):
        SqliteStore(folder).manifest()


@pytest.mark.parametrize(("tenant", "parsed"), [("default", 1), ("other", 12)])
def test_a_revision_starts_from_another_checkout(first, tmp_path, tenant, parsed):
    second = Project(tmp_path, FILES | {"m0.py": "x = 1\n"}, name="second").commit()
    repository = locate(second.root, second.home)
    revisions = Revisions(repository)
    indexes = VersionIndexes(repository, Settings(home=second.home, tenant=tenant))
    version = revisions.version(revisions.resolve("HEAD"))
    with indexes.snapshot(version, lambda *_: None) as (snapshot, count):
        assert count == parsed
        assert everything(snapshot) == fresh_state(second)[0]


def test_after_any_changes_a_second_checkout_equals_a_fresh_index(tmp_path):
    chance = random.Random(0)
    files = {path: chance.choice(texts) for path, texts in CHOICES.items() if path[0] != "."}
    project = Project(tmp_path, files | FILES).commit()
    project.refresh()
    for number in range(5):
        shutil.copytree(project.root, tmp_path / f"copy{number}", symlinks=True)
        project = Project(tmp_path, name=f"copy{number}")
        for _ in range(3):
            change_at_random(project, chance)
        refreshed = project.refresh()
        assert refreshed.parsed < 12
        assert state(refreshed) == fresh_state(project)
