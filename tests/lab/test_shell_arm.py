"""The evaluation's arm that has only a shell."""

import json
from contextlib import aclosing

import pytest

from sleuth.errors import SleuthError
from sleuth.evaluation.records import read_records
from sleuth.evaluation.runner import Options, evaluate
from sleuth.llm.protocol import ModelError
from sleuth.runs.services import Services
from sleuth.settings import load_settings
from tests.lab.conftest import IMAGE
from tests.scripted import Script


@pytest.fixture
def run(project, use_model):
    row = {"question": "What does it print, how, and why?", "rubric": ["Says 42."]}
    root = project({"app.py": "print(6 * 7)\n", "set.jsonl": json.dumps(row)}).root

    async def run(model, **settings):
        use_model(model)
        options = Options(arms=["shell"], repo=str(root))
        async with aclosing(Services(load_settings(**settings))) as services:
            summary = await evaluate(root / "set.jsonl", root / "out", services, options)
        return summary, read_records(root / "out")[0]

    return run


def outage(_):
    raise ModelError("The provider is down.")


async def test_it_runs_the_code_and_outlasts_a_failed_grader(api, run):
    calls = [("shell", '{"command": "ls; python3 app.py; date +%N >&2"}'), ("shell", "{")]
    first = Script(calls, "It prints 42.", outage)
    summary, _ = await run(first, lab=True, lab_image=IMAGE)
    assert summary.arms["shell"].failed == 1
    assert "The lab has 2,048 MB of memory." in first.requests[0][-1]
    assert "This is a broad question." in first.requests[0][-1]
    assert first.requests[1][-1].startswith("Exit status 0.\napp.py\n42\n")
    assert "The command must be a string" in first.requests[1][-1]

    grader = Script('{"points": [{"id": 1, "present": true}]}')
    summary, record = await run(grader, lab=True, lab_image=IMAGE)
    arm = summary.arms["shell"]
    assert not summary.notes
    assert (record.result.answer, len(record.trace)) == ("It prints 42.", 4)
    assert (arm.metrics["rubric"].mean, arm.metrics["rounds"].mean) == (1, 1)
    assert arm.metrics["uncached"].mean == record.result.usage.spent > 0


async def test_it_is_made_to_answer_at_the_users_limit(api, run):
    model = Script([("shell", '{"command": "yes | head -c 19000"}')], "Unknown.", "{}")
    summary, record = await run(model, lab=True, lab_image=IMAGE, max_tokens=8_000)
    assert model.requests[1][-1].endswith("Answer now.")
    assert record.result.partial
    assert "cut 1 of 1 answers short" in summary.notes[0]
    assert record.result.usage.spent < 8_000


@pytest.mark.parametrize(("lab", "cause"), [(False, "Pass --lab"), (True, "sleuth lab setup")])
async def test_nothing_is_spent_without_a_lab(run, lab, cause):
    with pytest.raises(SleuthError, match=cause):
        await run(Script(), lab=lab)
