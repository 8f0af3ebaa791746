"""Reading a commit, a tag or a branch in place of the working tree."""

import pytest

from sleuth.errors import FieldError
from sleuth.index import versions
from sleuth.query.bounds import Deadline
from sleuth.query.corpus import Corpus
from sleuth.query.export import export
from sleuth.query.history import History
from sleuth.query.rows import Notes
from sleuth.settings import load_settings
from sleuth.workspace import operations
from sleuth.workspace.impact import impact
from sleuth.workspace.workspace import Workspace
from tests.index.project import git

TOKEN = "ghp_" + "a1" * 18


@pytest.fixture
def released(shop):
    shop.write({"shop/old.py": f"def legacy():\n    return '{TOKEN}'\n", ".env": "legacy=1"})
    shop.commit().git("tag", "v1")
    shop.git("branch", "stable")
    shop.git("rm", "shop/old.py", ".env")
    return shop.edit("shop/tax.py", "def tax(", "def levy(").commit()


def contents(workspace):
    return workspace.read(lambda view: (list(export(view.snapshot)), view.snapshot.skipped()))


def test_a_revision_starts_from_the_nearest_index_and_equals_a_fresh_one(released, tmp_path):
    workspace = released.workspace()
    workspace.read(lambda view: None)
    past = workspace.reading("v1")
    assert past.read(lambda view: (view.parsed, view.revision)) == (2, "v1")
    assert past.read(lambda view: view.parsed) == 0
    git(tmp_path, "clone", "--branch", "v1", released.root, "fresh")
    assert contents(past) == contents(Workspace(tmp_path / "fresh", load_settings()))
    assert released.git("status", "--short") == b""


def test_the_working_tree_starts_from_a_revision(released):
    workspace = released.workspace()
    workspace.reading("v1").read(lambda view: None)
    assert workspace.read(lambda view: view.parsed) == 1
    assert contents(workspace) == contents(released.workspace(home=released.home))


def test_a_clean_checkout_serves_its_own_commit(released):
    workspace = released.workspace()
    clean = contents(workspace)
    assert contents(workspace.reading("HEAD")) == clean
    assert not list(workspace.settings.home.glob("indexes/*/versions"))
    released.write({"untracked.py": "a = 1"})
    assert contents(workspace) != clean == contents(workspace.reading("HEAD"))


def test_secrets_and_excluded_files_stay_out_of_the_past(released):
    workspace = released.workspace()
    assert "[masked]" in operations.excerpt(workspace, "v1:shop/old.py").text
    with pytest.raises(FieldError, match="may hold secrets"):
        operations.excerpt(workspace, "v1:.env")
    released.write({".sleuth.json": '{"exclude": ["old.py"]}'})
    with pytest.raises(FieldError, match="left out"):
        operations.excerpt(workspace, "v1:shop/old.py")


def test_a_url_has_its_tags_and_branches(released):
    workspace = Workspace(released.root.as_uri(), load_settings())
    for rev in ("v1", "stable", "main~1"):
        assert "legacy" in operations.excerpt(workspace.reading(rev), "shop/old.py").text


def test_only_a_few_indexes_are_kept(released, monkeypatch):
    monkeypatch.setattr(versions, "KEPT_VERSIONS", 2)
    workspace = released.workspace()
    for rev in ("HEAD", "HEAD~1", "HEAD~2"):
        workspace.reading(rev).read(lambda view: None)
    assert len(list(workspace.settings.home.glob("indexes/*/versions/*"))) == 2


def test_shallow_sparse_and_partial_clones_say_what_they_lack(released, tmp_path):
    released.git("config", "uploadpack.allowFilter", "true")

    def clone(name, option):
        git(tmp_path, "clone", option, released.root.as_uri(), name)
        return Workspace(tmp_path / name, load_settings())

    shallow = clone("shallow", "--depth=1")
    for attempt in (lambda: shallow.reading("v1"), lambda: impact(shallow, "HEAD")):
        with pytest.raises(FieldError, match="git fetch --unshallow"):
            attempt()
    partial = clone("partial", "--filter=blob:none").reading("v1")
    assert "git fetch --refetch" in partial.read(lambda view: view.notes)[0]
    sparse = impact(clone("sparse", "--sparse"))
    assert sparse.changed == []
    assert "git sparse-checkout disable" in sparse.notes[0]


def test_history_of_a_range_and_of_a_name(released):
    def changes(view, **narrowing):
        history = History(Corpus(view.snapshot), view.log)
        return history.changes(None, 10, Deadline(), Notes(), **narrowing)

    head, tag = released.git("rev-parse", "HEAD", "v1").decode().split()
    with released.workspace().view() as view:
        assert [one.commit.sha for one in changes(view, rev="v1..HEAD")] == [head]
        assert [one.commit.sha for one in changes(view, rev="v1")] == [tag]
        assert [one.patch for one in changes(view, name="legacy")] == [
            f"@@ shop/old.py\n{sign}def legacy():" for sign in "-+"
        ]
        assert changes(view, name="legac") == []


def test_head_and_changes(released):
    workspace = released.workspace()
    with workspace.view() as view:
        around = workspace.surroundings(view)
        head, touched = around.head(), around.changes("HEAD")
        assert (head.branch, head.describe[:5], head.dirty) == ("main", "v1-1-", False)
        assert (touched.ids, touched.tree) == (["shop/tax.py::levy"], None)
        assert around.changes("v1").tree.label == "v1"
    released.edit("shop/tax.py", "0.2", "0.3")
    assert workspace.read(lambda view: workspace.surroundings(view).head().dirty)
