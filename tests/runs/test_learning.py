import json
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from sleuth import UsageError
from sleuth.cli.main import app
from sleuth.runs.learning import nearest
from sleuth.search.semantic import Semantic
from sleuth.settings import load_settings
from sleuth.state.examples import Examples, LearnedExample
from tests.scripted import ANSWER, CLAIM, COMPLETE, PROGRAM, Script

QUESTION = "How is tax added to a price?"
PARAPHRASE = "Where does a price get its tax added?"
CODE = PROGRAM.removeprefix("<code>").removesuffix("</code>")


def example(question, *, good=False):
    return LearnedExample(question, question, [f"# {question}"], 1.0, good, datetime.now(UTC))


def test_a_similar_question_gets_the_programs_and_never_the_answer(scripted):
    scripted(Script("<code>broken(</code>", PROGRAM, ANSWER)).ask(QUESTION)
    (kept,) = scripted(None).examples()
    assert (kept.question, kept.programs, kept.score) == (QUESTION, [CODE], 1)

    def first_message(question, **settings):
        script = Script(PROGRAM, ANSWER)
        sleuth = scripted(script, **settings)
        result = sleuth.ask(question)
        sleuth.mark(result.run_id, "bad")
        assert (CODE in script.requests[0][0]) == any(QUESTION in n for n in result.notes)
        return script.requests[0][0]

    offered = first_message(PARAPHRASE, use_examples=True)
    assert CODE in offered
    assert CLAIM not in offered
    assert CODE not in first_message(PARAPHRASE)
    assert CODE not in first_message("Which gateway takes cards?", use_examples=True)
    assert CODE not in first_message(PARAPHRASE, use_examples=True, tenant="other")


def test_an_answer_that_fails_the_judge_teaches_nothing(scripted):
    wrong = f"{COMPLETE}<answer>Tax is added by magic [ghost.py:3].</answer>"
    sleuth = scripted(Script(PROGRAM, wrong, wrong))
    assert not sleuth.ask(QUESTION).verdict.valid
    assert sleuth.examples() == []


def test_keys_are_removed_and_long_programs_left_out(scripted, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret-key")
    keyed = PROGRAM.replace("</code>", "  # sk-very-secret-key</code>")
    sleuth = scripted(Script(keyed, f"<code>x = '{'a' * 3_000}'</code>", ANSWER))
    sleuth.ask(f"{QUESTION} sk-very-secret-key")
    (kept,) = sleuth.examples()
    assert (kept.question, kept.programs) == (f"{QUESTION} [redacted]", [f"{CODE}  # [redacted]"])


def test_a_failure_to_learn_costs_no_answer(scripted, monkeypatch):
    def fail(*_):
        raise RuntimeError("No room.")

    monkeypatch.setattr(Examples, "keep", fail)
    monkeypatch.setattr(Examples, "list", fail)
    result = scripted(Script(PROGRAM, ANSWER), use_examples=True).ask(QUESTION)
    assert result.answer == CLAIM
    assert sum(note.endswith("No room.") for note in result.notes) == 2


def test_the_commands_mark_list_and_clear(scripted, repo):
    def sleuth(*arguments):
        done = CliRunner().invoke(app, list(arguments), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done

    api = scripted(Script(PROGRAM, ANSWER))
    run_id = api.ask(QUESTION).run_id
    sleuth("runs", "mark", run_id[:6], "good")
    (listed,) = json.loads(sleuth("examples", "list", "--repo", str(repo), "--json").stdout)
    assert (listed["run_id"], listed["good"], listed["programs"]) == (run_id, True, [CODE])
    assert "Removed 1 example." in sleuth("examples", "clear", "--repo", str(repo)).stderr
    assert (api.examples(), "[good]" in sleuth("runs").stdout) == ([], True)
    with pytest.raises(UsageError, match="A mark is"):
        api.mark(run_id, "great")


def test_a_good_mark_ranks_first_among_those_that_are_near():
    known = [example(QUESTION), example(f"{QUESTION} Why?"), example(PARAPHRASE, good=True)]
    known.append(example("Which gateway takes cards?", good=True))
    assert [one.question for one in nearest(QUESTION, known, None)] == [PARAPHRASE, QUESTION]


def test_embeddings_find_a_paraphrase_in_other_words(embedding_folder):
    semantic = Semantic(load_settings(embedding_model=str(embedding_folder)), "shop")
    known = [example("Which exceptions can a request raise?"), example("How are cookies stored?")]
    asked = "What errors may be thrown when making a request?"
    assert [one.question for one in nearest(asked, known, semantic)] == [known[0].question]
    assert nearest(asked, known, None) == []
