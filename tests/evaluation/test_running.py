import csv
import json
import subprocess
from contextlib import aclosing
from pathlib import Path

import pytest
from lxml import html

from sleuth import Sleuth, SleuthError
from sleuth.client import saved_runs
from sleuth.evaluation.ledger import Ledger
from sleuth.evaluation.records import read_records
from sleuth.evaluation.runner import Options, evaluate
from sleuth.evaluation.stats import stats_of
from sleuth.llm.protocol import ModelError
from sleuth.runs.services import Services
from sleuth.settings import load_settings
from tests.research.test_deep import Team
from tests.scripted import ANSWER, CLAIM, PROGRAM, Script

ROWS = [
    {"question": f"How is tax added, case {n}?", "answer": "See `add_tax` in tax.py."}
    for n in range(3)
]


class Pupil(Script):
    """Looks before it answers, knows nothing without the code, and is graded on that."""

    def __init__(self, trouble=lambda call, text: None):
        super().__init__()
        self.trouble = trouble
        self.calls = []

    def reply(self, system, messages):
        self.trouble(len(self.calls), system + messages[0])
        self.calls.append((system, *messages))
        if system.startswith("You grade"):
            correct = "multiplies" in messages[0].partition("<answer>")[2]
            return json.dumps({"correct": correct, "reason": "So.", "relevant": [1]}), "complete"
        if system.startswith("You answer"):
            return (CLAIM if "<results>" in messages[0] else "=No idea<script>"), "complete"
        self.replies = [PROGRAM if len(messages) == 1 else ANSWER]
        return super().reply(system, messages)


@pytest.fixture
def run(repo, tmp_path, use_model):
    async def run(model, rows=ROWS, **options):
        use_model(model)
        path = tmp_path / "set.jsonl"
        path.write_text("\n".join(map(json.dumps, rows)))
        options = Options(
            **{"repo": str(repo), "use_model": bool(model), "concurrency": 1, **options}
        )
        async with aclosing(Services(load_settings(sandbox="monty"))) as services:
            return await evaluate(path, tmp_path / "out", services, options)

    return run


async def test_arms_are_measured_on_the_same_questions(run, tmp_path):
    summary = await run(
        Pupil(), arms=["loop", "search", "closed"], grade_context=True, concurrency=3
    )
    means = {name: {m: e.mean for m, e in a.metrics.items()} for name, a in summary.arms.items()}
    assert [means[arm]["correct"] for arm in means] == [1, 1, 0]
    assert [means[arm]["rounds"] for arm in means] == [1, 0, 0]
    assert (means["loop"]["verified"], means["loop"]["coverage"]) == (1, 1)
    assert 0 < means["loop"]["relevance"] < 1
    assert "ndcg" not in means["closed"]
    assert len((tmp_path / "out/results.jsonl").read_text().splitlines()) == 9
    assert json.loads((tmp_path / "out/summary.json").read_text())["version"] == 1


async def test_text_stays_text_in_the_report_and_the_table(run, tmp_path):
    rows = [{"question": "@tax <img src=x onerror=1>", "answer": "</pre><script>1</script>"}]
    await run(Pupil(), rows, arms=["loop", "closed"])
    page = html.parse(str(tmp_path / "out/report.html"))
    assert page.xpath("//script | //img | //link | //*[@src or @href]") == []
    assert page.xpath("//svg/rect")
    for text in ("</pre><script>1</script>", 'named("add_tax")', "=No idea<script>"):
        assert text in page.getroot().text_content()
    with (tmp_path / "out/results.csv").open(encoding="utf-8-sig", newline="") as file:
        row = list(csv.DictReader(file))[1]
    assert (row["question"][:5], row["answer"]) == ("'@tax", "'=No idea<script>")


class Killed(BaseException):
    pass


@pytest.mark.parametrize("at", [1, 3, 6])
async def test_a_killed_run_resumes_without_paying_twice(run, tmp_path, at):
    def die(call, _):
        if call == at:
            raise Killed

    first, second = Pupil(die), Pupil()
    with pytest.raises(Killed):
        await run(first)
    assert len(read_records(tmp_path / "out")) == at // 4
    for name in ("results.jsonl", "calls.jsonl"):
        with (tmp_path / "out" / name).open("a") as file:
            file.write('{"version": 1, "to')
    summary = await run(second)
    assert len(first.calls + second.calls) == len({*first.calls, *second.calls}) == 12
    assert (summary.whole, summary.arms["loop"].metrics["correct"].n) == (True, 3)


@pytest.mark.parametrize("stage", ["You are Sleuth", "You check claims", "You grade"])
async def test_a_providers_failure_is_no_wrong_answer_and_is_retried(run, stage):
    def fail(_, text):
        if text.startswith(stage) and "case 1" in text:
            raise ModelError("The provider is down. Try later.")

    summary = await run(Pupil(fail))
    correct = summary.arms["loop"].metrics["correct"]
    assert (summary.whole, summary.arms["loop"].failed, correct.mean, correct.n) == (False, 1, 1, 2)
    assert (await run(Pupil())).arms["loop"].answered == 3


async def test_the_cap_stops_the_spending(run):
    pupil = Pupil()
    summary = await run(pupil, max_total_tokens=6_000)
    assert len(pupil.calls) < 8
    assert (summary.not_run, summary.whole) == (2, False)
    assert "cap of 6,000 tokens" in summary.stopped
    assert (await run(pupil)).whole
    assert len(pupil.calls) == 12


async def test_nothing_is_spent_before_every_row_is_good(run, repo):
    pupil = Pupil()
    rows = [{"question": "a", "repo": str(repo)}, {"question": "b", "repo": str(repo / "absent")}]
    with pytest.raises(SleuthError, match=r"set\.jsonl:2: There is no folder"):
        await run(pupil, rows, repo=None)
    assert pupil.calls == []


async def test_a_result_for_other_code_is_not_kept(run, repo):
    rows = [{"question": "add tax", "files": "shop/tax.py"}]
    await run(None, rows)
    assert "1 results are kept from an earlier run." in (await run(None, rows)).notes
    (repo / "shop/tax.py").unlink()
    assert (await run(None, rows)).arms["loop"].metrics["coverage"].mean == 0


async def test_a_set_inside_the_repository_is_hidden_from_the_model(run, tmp_path):
    for _ in range(2):
        await run(
            None,
            [{"question": "add tax", "answer": "Reference."}],
            repo=str(tmp_path),
            arms=["search"],
        )
    (record,) = read_records(tmp_path / "out")
    assert {scope.file.split("/")[0] for scope in record.result.context} == {"repo"}


async def test_other_settings_do_not_mix_into_a_folder(run):
    await run(None)
    with pytest.raises(SleuthError, match="holds a run with model None"):
        await run(Pupil())


async def test_a_commit_is_checked_out_apart_from_the_users_tree(run, repo):
    git = ["git", "-C", repo, "-c", "user.name=T", "-c", "user.email=t@example.invalid"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"], ["tag", "v1"]):
        subprocess.run([*git, *arguments], check=True)
    (repo / "shop/tax.py").unlink()
    summary = await run(None, [{"question": "add tax", "files": "shop/tax.py", "commit": "v1"}])
    assert summary.arms["loop"].metrics["coverage"].mean == 1
    assert not (repo / "shop/tax.py").exists()
    with pytest.raises(SleuthError, match="does not have the commit 'v2'"):
        await run(None, [{"question": "add tax", "commit": "v2"}])


def test_the_shipped_set_runs_with_no_model_and_gates_and_compares(run_sleuth, tmp_path):
    questions = Path(__file__).parents[2] / "eval/questions"
    loop = run_sleuth("eval", questions, "--out", tmp_path / "a", "--json", "--fail-under", 0.1)
    assert (loop.returncode, json.loads(loop.stdout)["arms"]["loop"]["answered"]) == (0, 10)
    gated = ("--arm", "search", "--fail-under", "precision=1")
    search = run_sleuth("eval", questions, "--out", tmp_path / "b", *gated)
    assert search.returncode == 1
    assert "in search, under 1" in search.stderr
    first, *_ = json.loads(run_sleuth("compare", tmp_path / "a", tmp_path / "b", "--json").stdout)
    assert (first["arms"], first["metric"], first["change"]["n"]) == (
        ["loop", "search"],
        "ndcg",
        10,
    )
    assert first["before"] == pytest.approx(
        json.loads(loop.stdout)["arms"]["loop"]["metrics"]["ndcg"]["mean"]
    )


def test_stats_keep_abstentions_apart(scripted):
    ghost = "<answer>So [ghost.py:1].</answer>"
    for script in (
        Script(PROGRAM, ANSWER),
        Script(ghost, ghost),
        Script(PROGRAM, ANSWER, judge=str.upper),
    ):
        scripted(script).ask("How is tax added?")
    with saved_runs(load_settings()) as runs:
        stats = stats_of(runs, 20)
    assert (stats.runs, stats.judged, stats.mean_score) == (3, 3, 0.5)
    assert (stats.failure_rate, stats.abstention_rate) == (1 / 3, 1 / 3)


async def test_deep_and_tools_are_arms(run, tmp_path):
    rows = [{"question": "How is VAT worked out?"}]
    await run(Team(), rows, arms=["deep"])
    await run(Script([("read", '{"name": "add_tax"}')], CLAIM), rows, arms=["tools"], learn=True)
    deep, tools = read_records(tmp_path / "out")
    assert (deep.trace[0].type, deep.metrics["rounds"], deep.metrics["judge"]) == ("split", 2, 1)
    assert (tools.result.sandbox, tools.metrics["rounds"], tools.metrics["judge"]) == (None, 1, 1)
    assert Sleuth(tmp_path / "repo").examples() == []


async def test_asking_back_is_an_arm_in_which_the_grader_picks_an_option(run, tmp_path):
    ask = "<ask><question>Which?</question><option>Theirs</option><option>Ours</option></ask>"
    script = Script(PROGRAM, ask, '{"option": 2}', ANSWER, '{"correct": true}')
    await run(script, [{"question": "How is VAT worked out?", "answer": "Secret."}], arms=["asks"])
    (record,) = read_records(tmp_path / "out")
    assert (record.metrics["correct"], record.metrics["verified"]) == (1, 1)
    assert "The user replies: Ours" in script.requests[3][-1]
    assert "Secret" not in "".join(script.requests[3])


async def test_examples_are_read_and_written_only_when_asked(run, repo, tmp_path, monkeypatch):
    def offered(model):
        return [call for call in model.calls if "served an earlier question" in call[1]]

    monkeypatch.setenv("SLEUTH_USE_EXAMPLES", "true")
    sleuth = Sleuth(repo)
    await run(Pupil(), ROWS[:1])
    with pytest.raises(SleuthError, match="No learned example is near"):
        await run(Pupil(), ROWS[:1], arms=["learned"])
    await run(model := Pupil(), ROWS[:1], learn=True)
    assert ([e.question for e in sleuth.examples()], model.calls) == ([ROWS[0]["question"]], [])

    await run(model := Pupil(), ROWS[1:2])
    assert model.calls and not offered(model)
    stopped = await run(
        model := Pupil(), ROWS[1:2], arms=["learned"], max_total_tokens=paid(tmp_path) + 1
    )
    assert (stopped.not_run, len(offered(model))) == (1, 1)

    assert sleuth.clear_examples() == 1
    await run(model := Pupil(), ROWS[1:2], arms=["learned"])
    assert [len(call) for call in offered(model)] == [4]  # the first call was replayed


def paid(tmp_path):
    return Ledger(tmp_path / "out/calls.jsonl", None, None).usage.spent


async def test_the_grader_reads_what_was_cited_of_a_revision(run, repo):
    git = ["git", "-C", repo, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for command in (["init"], ["add", "."], ["commit", "-m", "one"], ["tag", "v1"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    program = '<code>show(rag.revision("v1").scope().named("add_tax"))</code>'
    model = Script(program, ANSWER.replace("[shop", "[v1:shop"), "{}", '{"relevant": [1]}')
    await run(model, ROWS[:1], grade_context=True)
    assert "1. v1:shop/tax.py shop.tax.add_tax\n<source>\n11 def add_tax" in model.requests[-1][-1]
