import json
from contextlib import aclosing

import pytest
from lxml import html

from sleuth.errors import SleuthError
from sleuth.evaluation.questions import read_questions
from sleuth.evaluation.records import read_records
from sleuth.evaluation.runner import Options, evaluate
from sleuth.runs.services import Services
from sleuth.settings import load_settings
from tests.scripted import Script

RUBRIC = [{"text": "Names <b>rate</b>.", "weight": 2}, "Rounds.", {"text": "Errs.", "weight": -1}]


def findings(*present, ids=(1, 2, 3)):
    return json.dumps({"points": [{"id": n, "present": p} for n, p in zip(ids, present)]})  # noqa: B905


@pytest.fixture
def run(repo, tmp_path, use_model):
    async def run(model, row, arms=("closed",), **options):
        use_model(model)
        (tmp_path / "set.jsonl").write_text(json.dumps({"question": "How is tax added?", **row}))
        options = Options(arms=arms, repo=str(repo), concurrency=1, **options)
        async with aclosing(Services(load_settings(sandbox="monty"))) as services:
            return await evaluate(tmp_path / "set.jsonl", tmp_path / "out", services, options)

    return run


@pytest.mark.parametrize(
    ("present", "share"),
    [((True, False, False), 0.75), ((False, True, True), 0.25), ((True, True, False), 1)],
)
async def test_points_are_weighed_and_a_mistake_is_earned_by_its_absence(
    run, tmp_path, present, share
):
    model = Script("By the rate [x1].", findings(*present))
    summary = await run(model, {"rubric": RUBRIC})
    assert summary.arms["closed"].metrics["rubric"].mean == share
    assert "By the rate.\n" in model.requests[1][0]
    report = html.parse(str(tmp_path / "out/report.html")).getroot()
    assert "Names <b>rate</b>." in report.text_content()


@pytest.mark.parametrize(
    "reply", ["No idea.", findings(True, True), findings(True, True, True, ids=(1, 1, 2))]
)
async def test_a_grade_that_skips_a_point_is_no_grade(run, reply):
    arm = (await run(Script("By the rate.", reply), {"rubric": RUBRIC})).arms["closed"]
    assert (arm.ungraded, "rubric" in arm.metrics) == (1, False)


async def test_silence_earns_nothing(run):
    summary = await run(Script(""), {"rubric": RUBRIC})
    assert summary.arms["closed"].metrics["rubric"].mean == 0


async def test_every_arm_is_graded_by_the_same_drawn_rubric(run, tmp_path):
    drawn = '{"points": ["One.", "Two."]}'
    model = Script("Guess.", drawn, findings(True, False), "Found.", findings(True, True))
    await run(model, {"answer": "One, two."}, ("closed", "search"), rubric=True)
    records = read_records(tmp_path / "out")
    assert [record.metrics["rubric"] for record in records] == [0.5, 1]
    assert records[0].rubric == records[1].rubric
    assert "Guess." not in model.requests[1][0]


@pytest.mark.parametrize(
    "cell", ["- One, a.\r\n\r\n2) Two.", '[""One, a."", {""text"": ""Two.""}]']
)
def test_a_spreadsheet_can_hold_a_rubric(tmp_path, cell):
    (tmp_path / "set.csv").write_bytes(f'Question,Rubric\r\nWhy?,"{cell}"\r\n'.encode("utf-16"))
    (question,), notes = read_questions(tmp_path / "set.csv")
    assert ([point.text for point in question.rubric], notes) == (["One, a.", "Two."], [])


@pytest.mark.parametrize("rubric", [7, [""], [{"text": "a", "weight": 0}], ["a"] * 101, '["a"'])
def test_a_bad_rubric_is_named_by_its_line(tmp_path, rubric):
    (tmp_path / "set.jsonl").write_text(json.dumps({"question": "Why?", "rubric": rubric}))
    with pytest.raises(SleuthError, match="line 1"):
        read_questions(tmp_path / "set.jsonl")


def test_a_question_without_a_rubric_keeps_its_released_id(tmp_path):
    (tmp_path / "set.jsonl").write_text('{"question": "Why?", "answer": "So."}')
    assert read_questions(tmp_path / "set.jsonl")[0][0].id == "ae43c61110c5"
