from sleuth.state import examples
from sleuth.state.runs import Runs


def teach(runs, run_id, question=None, mark=None):
    runs.start(run_id, "/shop", "?", None)
    runs.mark(run_id, mark)
    runs.examples("/shop").keep(run_id, question or run_id, ["show(1)"], 1.0)


def kept(runs):
    return [one.run_id for one in runs.examples("/shop").list()]


def test_the_oldest_go_first_and_the_good_last(runs, monkeypatch):
    monkeypatch.setattr(examples, "MAX_EXAMPLES", 3)
    teach(runs, "a", mark="good")
    for run_id in "bcd":
        teach(runs, run_id)
    assert kept(runs) == ["a", "d", "c"]


def test_a_question_asked_again_replaces_all_but_a_good_one(runs):
    for run_id, mark in (("a", "good"), ("b", None), ("c", None)):
        teach(runs, run_id, "Why?", mark)
    assert kept(runs) == ["a", "c"]


def test_a_bad_mark_or_deleting_the_run_removes_its_example(runs):
    for run_id in "abc":
        teach(runs, run_id)
    teach(runs, "marked-while-it-ran", mark="bad")
    runs.mark("a", "bad")
    runs.delete("b")
    assert kept(runs) == ["c"]


def test_tenants_and_repositories_are_apart(runs, database):
    teach(runs, "a")
    others = Runs(database, "other")
    teach(others, "a")
    others.mark("a", "bad")
    assert (others.examples("/shop").clear(), runs.examples("/bank").clear()) == (0, 0)
    assert (kept(runs), runs.get("a").mark) == (["a"], None)
