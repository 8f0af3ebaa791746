import math
from types import SimpleNamespace

import pytest

from sleuth.evaluation.intervals import bootstrap, wilson
from sleuth.evaluation.metrics import gold_targets, retrieval_metrics
from sleuth.evaluation.questions import Origin, Question, Target


def hit(file, start=1, name="f"):
    return SimpleNamespace(file=file, start_line=start, end_line=start + 4, qualified_name=name)


def test_a_target_ranks_at_its_first_hit_and_further_hits_use_up_places():
    hits = [hit("a.py"), hit("a.py"), hit("x.py"), hit("b.py")]
    metrics = retrieval_metrics(hits, [Target(path=name) for name in ("a.py", "b.py", "c.py")], 3)
    assert metrics == pytest.approx(
        {
            "ndcg": (1 + 1 / math.log2(5)) / (1 + 1 / math.log2(3) + 1 / 2),
            "coverage": 1 / 3,
            "precision": 2 / 3,
        }
    )


def test_lines_must_overlap_and_a_symbol_must_end_a_name():
    hits = [hit("a.py", 1, "m.resend"), hit("a.py", 18, "m.S.send")]
    for target in (Target(path="a.py", start_line=20, end_line=30), Target(symbol="send")):
        assert retrieval_metrics(hits, [target], 10)["ndcg"] == pytest.approx(1 / math.log2(3))


def test_gold_files_are_the_paths_of_the_reference_that_match_one_file():
    files = {"src/p/app.py", "src/p/sansio/app.py", "src/p/ctx.py", "tests/test_ctx.py"}
    question = Question(text="?", answer="See `ctx.py`, app.py, sansio/app.py:3 and ghost.py.")
    assert [t.path for t in gold_targets(question, files)] == [
        "src/p/ctx.py",
        "src/p/sansio/app.py",
    ]


def test_gold_paths_become_relative_to_the_indexed_folder():
    question = Question(text="?", targets=[Target(path="src/a.py")], origin=Origin(folder="src"))
    assert gold_targets(question, {"a.py"}) == [Target(path="a.py")]


def test_intervals():
    share = wilson([1] * 8 + [0] * 2)
    assert (share.low, share.high) == pytest.approx((0.490, 0.943), abs=0.001)
    assert wilson([1, 1, 1]).low < 0.5
    spread = bootstrap([[0, 1] * 50])
    assert (spread.low, spread.high) == pytest.approx((0.40, 0.60), abs=0.015)
    assert bootstrap([[1, 1, 1], [0]]).mean == 0.5
    assert bootstrap([[3]]).low is None
    one_each = bootstrap([[0], [1]] * 10)
    assert (one_each.low, one_each.high) == pytest.approx((0.28, 0.72), abs=0.04)
