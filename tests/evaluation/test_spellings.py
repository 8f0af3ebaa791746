import json

import pytest

from sleuth.evaluation.metrics import gold_targets
from sleuth.evaluation.questions import Target, read_questions
from sleuth.evaluation.report import _visible


@pytest.mark.parametrize(
    "gold",
    [
        "src/a.py#L5-L6",
        "src/a.py#L5C2-L6C9",
        "`src/a.py:5-6`",
        "`src/a.py`:5-6",
        "/home/ann/shop/src/a.py:5-6",
        "C:\\work\\shop\\src\\a.py:5-6",
    ],
)
def test_a_gold_file_scores_however_it_is_written(tmp_path, gold):
    (tmp_path / "set.jsonl").write_text(json.dumps({"question": "Why?", "files": gold}))
    [question], _ = read_questions(tmp_path / "set.jsonl")
    clean = Target(path="src/a.py", start_line=5, end_line=6)
    assert gold_targets(question, ["a.py", "src/a.py"]) == [clean]


def test_control_and_direction_characters_are_spelled_out():
    assert _visible("a\x1b[2J\u202eb\0\tשלום\r\n") == "a\\x1b[2J\\u202eb\\x00\tשלום\r\n"
