"""One machine indexes, and others ask."""

import json
import shutil

import pytest

from sleuth import Sleuth, SleuthError, UsageError
from sleuth.cli import repos
from sleuth.cli.checks import run_checks
from sleuth.index import commits
from sleuth.search.embedder import Embedder
from sleuth.settings import default_home, load_settings
from sleuth.workspace.workspace import Workspace
from tests.index.project import Project, git
from tests.query.helpers import named, scopes, step, write
from tests.scripted import ANSWER, CLAIM, PROGRAM, Script, serving
from tests.store.servers import Relay, listening, server_settings

NAME = "git.example.invalid/team/shop"


def commit(folder, message):
    git(folder, "add", "--all")
    git(folder, "commit", "--message", message)


@pytest.fixture
def checkout(repo):
    git(repo, "init")
    git(repo, "remote", "add", "origin", f"https://{NAME}.git")
    commit(repo, "Open the shop")
    return repo


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    """The settings of another machine, whose current folder is unrelated."""
    monkeypatch.chdir(write(tmp_path / "desktop", {"diary.md": "# Private\n"}))
    return {"home": tmp_path / "other home", "sandbox": "monty"}


def stored(catalog):
    return [entry.name for entry in catalog.entries()]


def test_a_machine_with_no_checkout_answers(catalog, checkout, elsewhere, run_sleuth):
    assert Sleuth(checkout).index().notes == [
        f"Published 8 changed files to the shared index {NAME}."
    ]
    shutil.rmtree(checkout)
    password = server_settings()["store_password"]
    with serving(Script(PROGRAM, ANSWER)) as url:
        done = run_sleuth(
            *("ask", f"How is tax added? {password}", "--sandbox", "monty", "--json"),
            *("--model", "openai:scripted"),
            OPENAI_BASE_URL=url,
            SLEUTH_HOME=str(elsewhere["home"]),
        )
    result = json.loads(done.stdout)
    assert (result["answer"], result["verdict"]["valid"]) == (CLAIM, True)
    assert [(c["verified"], c["stale"]) for c in result["citations"]] == [(True, False)]
    assert f"No checkout: reading {NAME} as published at" in done.stderr
    assert stored(catalog) == [NAME]
    saved = b"".join(path.read_bytes() for path in elsewhere["home"].glob("state.db*"))
    assert b"How is tax added? [redacted]" in saved
    assert password.encode() not in saved


def test_a_name_may_be_short_if_it_is_clear(catalog, checkout, elsewhere):
    with pytest.raises(UsageError, match=r"holds nothing.*sleuth index \."):
        Sleuth(**elsewhere)
    Sleuth(checkout).index()
    assert Sleuth("shop", **elsewhere).root is None
    assert Sleuth(**elsewhere).index().notes[-1].startswith("No file was indexed.")
    git(checkout, "remote", "set-url", "origin", "git@git.example.invalid:rival/shop.git")
    Sleuth(write(checkout, {"rival.py": "pass\n"})).index()
    assert [Sleuth(name, **elsewhere).index().files for name in ("team/shop", "rival/shop")] == [
        8,
        9,
    ]
    with pytest.raises(UsageError, match=r"could be any of .*rival/shop, .*team/shop"):
        Sleuth("shop", **elsewhere)
    with pytest.raises(UsageError, match="Name one with --repo"):
        Sleuth(**elsewhere)
    with pytest.raises(SleuthError, match="no folder or stored repository 'shoe'"):
        Sleuth("shoe", **elsewhere)


def test_a_plain_folder_is_followed_once_it_was_published_on_purpose(catalog, elsewhere):
    Sleuth(".").index()
    assert Sleuth().root.name == "desktop"


def test_one_persons_choice_of_files_does_not_cut_the_teams_index(catalog, checkout, elsewhere):
    Sleuth(checkout).index()
    with pytest.raises(UsageError, match="not published with these include and exclude"):
        Sleuth("shop", exclude=["web/"], **elsewhere)
    Sleuth(checkout, exclude=["web/"]).index()
    assert Sleuth("shop", **elsewhere).index().files == 8
    assert Sleuth("shop", exclude=["web/"], **elsewhere).index().files == 7


def test_repositories_are_listed_and_removed_by_full_name(catalog, checkout, capsys):
    Sleuth(checkout).index()
    repos.list_repositories(as_json=True)
    [listed] = json.loads(capsys.readouterr().out)["repositories"]
    assert (listed["name"], listed["files"]) == (NAME, 8)
    with pytest.raises(SleuthError, match="No repository has the full name 'shop'"):
        repos.remove("shop")
    repos.remove(NAME)
    assert stored(catalog) == []


def test_doctor_tries_the_store_and_publishes_nothing(catalog):
    checks = {check.name: check.status for check in run_checks("monty")}
    assert (checks["store"], checks["parsing"], stored(catalog)) == ("ok", "ok", [])


def test_history_comes_from_the_stored_log(catalog, checkout, elsewhere, monkeypatch):
    monkeypatch.setattr(commits, "STORED_COMMITS", 2)
    commit(write(checkout, {"shop/tax.py": "def rate():\n    return 1\n"}), "Flatten the rate")
    write(checkout, {"docs/guide.md": "# Guide\n"})
    Sleuth(checkout).index()
    commit(checkout, "Shorten the guide")
    Sleuth(checkout).index()
    report = Sleuth("shop", **elsewhere).query(
        "for target in (None, 'tax.py', 'docs', rag.scope().named('rate')):\n"
        "    print([commit.message for commit in rag.history(target)])\n"
        "show(rag.history(rag.scope().named('rate')))\n"
        "rag.history()[0].diff()"
    )
    both, rate = ["Shorten the guide", "Flatten the rate"], ["Flatten the rate"]
    assert "\n".join(map(str, [both, rate, both[:1], rate])) in report.output
    assert "Line history needs a checkout" in report.output
    assert "Only the last 2 commits are stored" in report.output
    assert "A diff needs a checkout" in report.error


def test_a_walk_costs_round_trips_by_hop_and_not_by_scope(catalog, tmp_path):
    def round_trips(width):
        calls = [("a", "root"), ("b", "a{}"), ("c", "b{}")]
        text = "def root(): pass\n" + "".join(
            f"def {name}{n}(): {callee.format(n)}()\n"
            for name, callee in calls
            for n in range(width)
        )
        project = Project(tmp_path, {"calls.py": text})
        workspace = Workspace(project.root, load_settings(store_url=url))
        with workspace.view() as view:
            host, before = workspace.host(view), relay.round_trips
            assert scopes(host, named("root"), step("callers", depth=3)).total == 3 * width
            return relay.round_trips - before

    with listening(relay := Relay()) as url:
        assert round_trips(1) == round_trips(100) == 1 + 3 * 2


@pytest.fixture
def embedded(embedding_folder, monkeypatch):
    """The texts that the real model has been given."""
    texts, embed = [], Embedder.embed
    monkeypatch.setenv("SLEUTH_EMBEDDING_MODEL", str(embedding_folder))
    monkeypatch.setattr(Embedder, "embed", lambda *given: texts.extend(given[1]) or embed(*given))
    return texts


def ranking(report):
    return report.regime, [hit.scope.id for hit in report.hits]


def test_vectors_are_made_once_for_all_and_rank_as_on_sqlite(
    catalog, checkout, elsewhere, embedded
):
    local = Sleuth(checkout, store_url="")
    local.index(embed=True)
    expected = ranking(local.search("reimbursement"))
    Sleuth(checkout).index()
    embedded.clear()
    assert ranking(Sleuth("shop", **elsewhere).search("reimbursement")) == expected
    assert (expected[0], embedded) == ("full", ["reimbursement"])

    tax = (checkout / "shop/tax.py").read_text()
    write(checkout, {"shop/tax.py": f"\n{tax}", "ship.py": "def deliver_parcel():\n    pass\n"})
    embedded.clear()
    regime, found = ranking(Sleuth(checkout, **elsewhere).search("shipping a package"))
    assert (regime, "ship.py::deliver_parcel" in found) == ("full", True)
    assert [text for text in embedded if not text.startswith("ship")] == []


def test_embedding_reports_progress_and_resumes(catalog, checkout, embedded, monkeypatch):
    def interrupt(stage, done, total):
        if stage == "embedding" and done == 10:
            raise KeyboardInterrupt

    monkeypatch.setattr("sleuth.search.semantic._BATCH", 10)
    with pytest.raises(KeyboardInterrupt):
        Sleuth(checkout).index(progress=interrupt)
    shutil.rmtree(default_home())
    embedded.clear()
    assert Sleuth(checkout).index().scopes - 10 == len(embedded)
    assert Sleuth(checkout).search("tax").regime == "full"


def test_a_small_repository_gets_its_full_top_k_beside_a_large_one(catalog, tmp_path, embedded):
    large = "".join(f"def refund_{n}():\n    refund(refund)\n" for n in range(150))
    small = "".join(f"def bake_{n}():\n    knead(flour, refund)\n" for n in range(12))
    Sleuth(Project(tmp_path, {"refund.py": large}, name="large").root).index()
    sleuth = Sleuth(Project(tmp_path, {"oven.py": small}, name="small").root)
    sleuth.index()
    for mode in ("lexical", "semantic"):
        assert [hit.scope.file for hit in sleuth.search("refund", 10, mode).hits] == [
            "oven.py"
        ] * 10


def test_the_nearest_are_chosen_among_the_selected_and_the_visible(catalog, tmp_path, embedded):
    refunds = "".join(f"def refund_{n}():\n    pass\n" for n in range(30))
    project = Project(tmp_path, {"refund.py": refunds, "oven.py": "def bake():\n    pass\n"})
    Sleuth(project.root).index()
    workspace = Workspace(project.root, load_settings())
    semantic = workspace.semantic()
    query = semantic.embed_query("refund")
    with workspace.view() as old:
        assert semantic.nearest(old.snapshot, query, ["oven.py::bake"], 1) == ["oven.py::bake"]
        (project.root / "refund.py").unlink()
        with workspace.view() as new:
            assert set(semantic.nearest(new.snapshot, query, None, 2)) == {
                "oven.py",
                "oven.py::bake",
            }
        assert semantic.nearest(old.snapshot, query, None, 1)[0].startswith("refund.py")
