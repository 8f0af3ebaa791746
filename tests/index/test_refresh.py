"""An index follows its folder, and survives what happens to it."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from sleuth.errors import SleuthError
from sleuth.index import listing, refresh
from sleuth.store.errors import CorruptIndexError, MissingIndexError
from sleuth.store.protocol import EVERYTHING
from sleuth.store.sqlite import SqliteStore, store
from tests.index.project import Project

FILES = {"shop.py": "import tax\ndef total():\n    return tax.rate()\n", "tax.py": "pass\n"}
RATE = {"tax.py": "def rate():\n    return 1\n"}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, FILES)


def calls(project):
    with project.snapshot() as snapshot:
        return [(e.source, e.target) for e in snapshot.all_edges() if e.kind == "calls"]


def generation(project):
    with project.snapshot() as snapshot:
        return snapshot.summary().generation


def test_only_changed_files_are_parsed(project):
    events = []
    assert project.refresh(lambda *event: events.append(event)).parsed == 2
    assert ("parsing", 2, 2) in events
    first = generation(project)
    os.utime(project.root / "shop.py")
    assert (project.refresh().parsed, generation(project)) == (0, first)
    (project.root / "shop.py").unlink()
    refreshed = project.write(RATE).refresh()
    assert (refreshed.parsed, refreshed.removed, refreshed.notes) == (1, 1, ())
    assert generation(project) != first
    assert [path.name for path in project.root.iterdir()] == ["tax.py"]


def test_an_edit_that_keeps_size_and_modification_time_is_seen(project):
    time.sleep(0.1)
    project.refresh()
    before = (project.root / "tax.py").stat()
    project.write({"tax.py": "1234\n"})
    os.utime(project.root / "tax.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    time.sleep(0.1)
    assert project.text("tax.py") == "1234\n"


def test_an_edit_within_one_tick_of_a_coarse_clock_is_seen(project, monkeypatch):
    second = time.time_ns() // 10**9 * 10**9
    frozen = SimpleNamespace(st_size=5, st_mtime_ns=second, st_ctime_ns=second, st_ino=1)
    stamp_of = listing.stamp_of
    monkeypatch.setattr(listing, "stamp_of", lambda *_: stamp_of(frozen, second + 10**9))
    project.refresh()
    assert project.write({"tax.py": "1234\n"}).text("tax.py") == "1234\n"


def test_an_edge_appears_and_goes_though_its_source_did_not_change(project):
    assert calls(project) == []
    assert calls(project.write(RATE)) == [("shop.py::total", "tax.py::rate")]
    (project.root / "tax.py").unlink()
    assert calls(project) == []


def test_a_checkout_is_seen(project):
    project.commit().git("checkout", "-b", "next")
    project.git("rm", "shop.py")
    assert list(project.write(RATE).commit().spans()) == ["tax.py::rate"]
    project.git("checkout", "main")
    assert list(project.spans()) == ["shop.py::total"]


@pytest.mark.parametrize("rebuild", [False, True])
def test_a_reader_keeps_its_snapshot(project, rebuild):
    with project.snapshot() as snapshot:
        project.write(RATE).refresh(rebuild=rebuild)
        assert snapshot.texts(FILES) == FILES
        assert project.text("tax.py") == RATE["tax.py"]


def test_concurrent_indexers_take_turns(project):
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda _: project.refresh().parsed, range(4)))
    assert sorted(results) == [0, 0, 0, 2]


STALLING = """
import sys, time
from pathlib import Path
from sleuth.index.refresh import refresh
from sleuth.index.repository import locate
from sleuth.settings import Settings

def stall(stage, done, total):
    if stage == "parsing" and done == total:
        print("stalled", flush=True)
        time.sleep(60)

home = Path(sys.argv[2])
refresh(locate(sys.argv[1], home), Settings(home=home), stall)
"""


@pytest.mark.parametrize("first_build", [True, False])
def test_a_killed_indexer_leaves_the_last_index_and_the_next_one_completes(project, first_build):
    if not first_build:
        project.refresh()
    command = [sys.executable, "-c", STALLING, project.write(RATE).root, project.home]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as indexer:
        try:
            assert indexer.stdout.readline().strip() == b"stalled"
            reader = SqliteStore(project.database().parent, refresh.CONTENT_VERSION)
            if first_build:
                with pytest.raises(MissingIndexError), reader.snapshot():
                    pass
            else:
                with reader.snapshot() as snapshot:
                    assert snapshot.texts(FILES) == FILES
            refreshed = project.refresh(lambda stage, *_: stage == "waiting" and indexer.kill())
            assert indexer.wait(5) != 0
        finally:
            indexer.kill()
    assert (refreshed.parsed, refreshed.notes) == (2 if first_build else 1, ())
    assert project.text("tax.py") == RATE["tax.py"]
    assert project.database().exists()


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"not a database" * 999),
        lambda path: path.write_bytes(b""),
        lambda path: os.truncate(path, 20_000),
        lambda path: path.with_name("current").write_bytes(b"../\xff"),
    ],
)
def test_a_corrupt_index_is_rebuilt(project, damage):
    project.refresh()
    damage(project.database())
    assert project.refresh().notes == ("the index was corrupt and was rebuilt",)
    assert project.paths() == list(FILES)


def test_an_index_of_another_version_is_rebuilt(project, monkeypatch):
    project.refresh()
    monkeypatch.setattr(refresh, "CONTENT_VERSION", "next")
    refreshed = project.refresh()
    assert refreshed.parsed == 2
    assert "another version" in refreshed.notes[0]


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE scopes SET record = x'c1'",
        "UPDATE scopes SET record = 7",
        "UPDATE scopes SET record = CAST(x'ff' AS TEXT)",
        "DELETE FROM search_docsize",
    ],
)
def test_damage_that_shows_only_when_read_asks_for_a_rebuild(project, sql):
    index = project.refresh().store
    with closing(sqlite3.connect(project.database())) as connection, connection:
        connection.execute(sql)
    with pytest.raises(CorruptIndexError), index.snapshot() as snapshot:
        snapshot.match(["total"], EVERYTHING, 5)
    project.refresh(rebuild=True)
    with index.snapshot() as snapshot:
        assert snapshot.match(["total"], EVERYTHING, 5)[0][0].name == "total"


@pytest.mark.parametrize("rebuild", [False, True])
def test_a_full_disk_is_one_clear_line_and_loses_nothing(project, monkeypatch, rebuild):
    index, connect = project.refresh().store, store._connect

    def on_small_disk(*arguments):
        connection = connect(*arguments)
        connection.execute("PRAGMA max_page_count = 40")
        return connection

    monkeypatch.setattr(store, "_connect", on_small_disk)
    project.write({"big.txt": "some words\n" * 50_000})
    with pytest.raises(SleuthError, match=r"disk is full. Free some space") as caught:
        project.refresh(rebuild=rebuild)
    assert ("temporary folder" in str(caught.value)) == rebuild
    with index.snapshot() as snapshot:
        assert [file.path for file in snapshot.files()] == list(FILES)


def test_a_home_that_cannot_be_written_is_one_clear_line(project):
    project.home.write_text("a file")
    with pytest.raises(SleuthError, match=r"Cannot write to .* set SLEUTH_HOME"):
        project.refresh()


def test_a_refresh_with_no_change_loads_no_parser(project):
    time.sleep(0.1)
    project.refresh()
    program = STALLING + "print(*sys.modules)"
    command = [sys.executable, "-c", program, project.root, project.home]
    modules = subprocess.run(command, capture_output=True, check=True, text=True).stdout.split()
    assert "sleuth.index.refresh" in modules
    assert not {"tree_sitter", "filelock", "pathspec", "sleuth.index.update"} & set(modules)


PYTHON = [
    "import tax\ndef total():\n    return tax.rate()\n",
    "def rate():\n    return 1\n",
    "from pkg import rate, Base\nclass Cart(Base):\n    def pay(self):\n        rate()\n",
    "from tax import *\nfrom pkg.core import Base\n",
    "class Base:\n    def pay(self):\n        pass\ndef use(b: Base):\n    b.pay()\n",
    "from shop import total as rate\nrate()\n",
]
SCRIPT = [
    "import { rate } from '@/b'\nexport function total() { return rate() }\n",
    "export function rate() {}\n",
    "export * from './c'\nimport { total } from './a'\ntotal()\n",
]
CHOICES = {
    **dict.fromkeys(["shop.py", "tax.py", "pkg/__init__.py", "pkg/core.py", "tests/a.py"], PYTHON),
    **dict.fromkeys(["web/a.ts", "web/b.ts", "web/c.ts"], SCRIPT),
    "tsconfig.json": ['{"compilerOptions": {"paths": {"@/*": ["./web/*"]}}}', "{}"],
    "notes.md": ["# Rate\ntotal\n## Pay\n", "rate"],
    ".gitignore": ["pkg/\n", "*.ts\n"],
}


def change_at_random(project, chance):
    path, other = chance.sample(list(CHOICES), 2)
    action = chance.choice(["write"] * 4 + ["shift", "delete", "rename", "binary", "git"])
    if action == "git":
        commits = project.commit().git("rev-list", "--reflog").decode().split()
        project.git("checkout", "--force", chance.choice(commits))
    elif action == "write" or not (project.root / path).exists():
        project.write({path: chance.choice(CHOICES[path])})
    elif action == "shift":
        project.write({path: b"\n" + (project.root / path).read_bytes()})
    elif action == "binary":
        project.write({path: b"\0\1\2\xff"})
    elif action == "rename":
        project.write({other: ""})
        (project.root / path).replace(project.root / other)
    else:
        (project.root / path).unlink()


def everything(project, **settings):
    with project.snapshot(**settings) as snapshot:
        scopes, summary = snapshot.find(EVERYTHING), snapshot.summary()
        ids = [scope.id for scope in scopes]
        return {
            "counts": (summary.files, summary.scopes, summary.edges),
            "files": snapshot.files(),
            "skipped": snapshot.skipped(),
            "scopes": scopes,
            "edges": list(snapshot.all_edges()),
            "sites": snapshot.sites_in(ids),
            "imports": snapshot.imports(None),
            "degrees": snapshot.in_degrees(ids),
            "hits": snapshot.match(["rate", "total", "pay"], EVERYTHING, 6),
        }


@pytest.mark.parametrize("seed", range(6))
def test_after_any_changes_the_index_equals_a_fresh_build(tmp_path, seed):
    chance = random.Random(seed)
    files = {path: chance.choice(texts) for path, texts in CHOICES.items() if path[0] != "."}
    project = Project(tmp_path, files | {"always.txt": "kept"}).commit()
    for _ in range(10):
        assert project.refresh().notes == ()
        for _ in range(chance.randint(1, 3)):
            change_at_random(project, chance)
        assert project.refresh().notes == ()
        assert everything(project) == everything(project, home=tmp_path / "fresh")
        shutil.rmtree(tmp_path / "fresh")
