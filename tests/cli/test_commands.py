import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.query.helpers import write
from tests.scripted import ANSWER, CLAIM, PROGRAM, Script, serving

KEY = "sk-test-0123456789"
ASK = ("ask", "How is VAT worked out?", "--model", "openai:scripted", "--sandbox", "monty")


def test_ask_prints_a_judged_answer_and_saves_the_run(repo, run_sleuth):
    with serving(Script(PROGRAM, ANSWER)) as url:
        unnamed = ("ask", "How is VAT worked out?", "--sandbox", "monty", "--json")
        done = run_sleuth(*unnamed, cwd=repo, OPENAI_BASE_URL=url)
    result = json.loads(done.stdout)
    assert (done.returncode, result["answer"], result["iterations"]) == (0, CLAIM, 1)
    assert (result["sandbox"], result["verdict"]["valid"]) == ("monty", True)
    assert result["usage"]["output_tokens"] == 27
    (citation,) = result["citations"]
    del citation["text"]
    place = {"file": "shop/tax.py", "start_line": 11, "end_line": 12, "within": "function add_tax"}
    assert citation == {"kind": "lines", "verified": True, "stale": False, **place}

    run_id = result["run_id"]
    assert run_id in run_sleuth("runs").stdout
    shown = run_sleuth("runs", "show", run_id[:6]).stdout
    for expected in ('named("add_tax")', CLAIM, "shop/tax.py:11-12", "Verdict: valid"):
        assert expected in shown
    assert run_sleuth("runs", "delete", run_id).returncode == 0
    assert json.loads(run_sleuth("runs", "list", "--json").stdout) == []


def test_control_characters_and_keys_reach_neither_terminal_nor_trace(repo, run_sleuth):
    write(repo, {"bell.py": 'def ring():\n    return "\x1b]0;title\x07"\n'})
    program = f'<code>show(rag.scope().named("ring"))\nprint("\\x1b[2J {KEY}")</code>'
    answer = "<answer>[red]It\x1b[2J &#27;[2J \x9b rings [bell.py:1-2].</answer>"
    with serving(Script(program, answer)) as url:
        done = run_sleuth(
            *ASK, "-v", cwd=repo, OPENAI_BASE_URL=url, OPENAI_API_KEY=KEY, FORCE_COLOR="1"
        )
    assert "[red]It" in done.stdout
    for sequence in ("\x1b[2J", "\x1b]0", "\x07", "\x9b"):
        assert sequence not in done.stdout + done.stderr
    saved = b"".join(p.read_bytes() for p in Path(os.environ["SLEUTH_HOME"]).glob("state.db*"))
    assert b"[redacted]" in saved
    assert KEY.encode() not in saved


def test_ask_with_no_model_says_so_and_how_to_set_one(repo, run_sleuth):
    done = run_sleuth("ask", "Who calls rate?", "--repo", repo)
    assert done.returncode == 0
    for expected in ("shop/tax.py:11", "No model wrote or judged", "set ANTHROPIC_API_KEY"):
        assert expected in done.stdout


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_cleanly_and_is_recorded(repo, run_sleuth, sign):
    asked = threading.Event()
    with serving(Script(lambda _: asked.set() or "<code>while True: pass</code>")) as url:
        process = subprocess.Popen(
            [sys.executable, "-m", "sleuth", *ASK],
            cwd=repo,
            env=os.environ | {"OPENAI_BASE_URL": url},
            stderr=subprocess.PIPE,
        )
        assert asked.wait(120)
        process.send_signal(sign)
        _, errors = process.communicate(timeout=60)
    assert process.returncode == 130
    assert b"Traceback" not in errors
    assert json.loads(run_sleuth("runs", "--json").stdout)[0]["status"] == "cancelled"


def test_index_search_query_and_export(repo, run_sleuth):
    (repo / "logo.dat").write_bytes(bytes(range(256)))
    index = json.loads(run_sleuth("index", repo, "--json").stdout)
    assert (index["files"], index["skipped"]) == (8, [{"file": "logo.dat", "reason": "binary"}])

    search = json.loads(run_sleuth("search", "tax rate", "--top-k", 1, "--json", cwd=repo).stdout)
    assert ([hit["name"] for hit in search["hits"]], search["regime"]) == (["rate"], "lexical")

    program = repo.parent / "program.py"
    program.write_text('print(rag.scope().named("charge").count())\r\n', encoding="utf-16")
    assert run_sleuth("query", program, cwd=repo).stdout == "3\n"

    records = [json.loads(line) for line in run_sleuth("export", cwd=repo).stdout.splitlines()]
    ids = {record["id"] for record in records if record["type"] == "scope"}
    edges = [record for record in records if record["type"] == "edge"]
    assert len(ids) == index["scopes"]
    assert {edge[end] for edge in edges for end in ("from", "to")} <= ids
    call = {"from": "shop/tax.py::add_tax", "to": "shop/tax.py::rate", "line": 12}
    assert {"type": "edge", "kind": "calls", **call, "certainty": "resolved", "rule": ""} in edges
    assert {edge["certainty"] for edge in edges} == {"resolved", "dispatch", "candidate"}


def test_a_failing_program_exits_with_its_hint(repo, run_sleuth):
    done = run_sleuth("query", "-c", 'print("before"); rag.gerp("x")', cwd=repo)
    assert (done.returncode, done.stdout) == (1, "before\n")
    assert "grep" in done.stderr


def test_a_corrupt_index_is_rebuilt(repo, run_sleuth):
    run_sleuth("index", repo)
    for path in (Path(os.environ["SLEUTH_HOME"]) / "indexes").rglob("*"):
        if path.is_file() and path.stat().st_size > 20_000:
            data = path.read_bytes()
            path.write_bytes(data[:8192] + b"\xff" * (len(data) - 8192))
    done = run_sleuth("ask", "Who calls rate?", cwd=repo)
    assert "add_tax" in done.stdout
    assert "rebuilt" in done.stdout


def test_doctor_tries_each_part(run_sleuth, embedding_folder, tmp_path):
    def statuses(done):
        return [check["status"] for check in json.loads(done.stdout)["checks"]]

    good = run_sleuth("doctor", "--json", SLEUTH_EMBEDDING_MODEL=str(embedding_folder))
    assert (good.returncode, statuses(good)) == (0, ["ok", "ok", "ok", "ok", "warning"])
    bad = run_sleuth(
        "doctor", "--json", "--sandbox", "docker", SLEUTH_EMBEDDING_MODEL=str(tmp_path)
    )
    assert (bad.returncode, statuses(bad)) == (1, ["ok", "ok", "failed", "failed", "warning"])


def assert_one_line(done, status, cause):
    assert (done.returncode, done.stdout) == (status, "")
    assert cause in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (("ask", " "), 2, "question is empty"),
        (("ask", "x" * 5001), 2, "the limit is 5,000"),
        (("ask", "x", "--repo", "absent"), 1, "no folder 'absent'"),
        (("ask", "x", "--repo", "empty"), 1, "empty"),
        (("ask", "x", "--repo", "file:///absent/repo.git"), 1, "absent/repo.git"),
        (("ask", "x", "--model", "antropic:x"), 2, "Did you mean 'anthropic'"),
        (("ask", "x", "--max-rounds", "-1"), 2, "max_rounds"),
        (("search", "x", "--top-k", "0"), 2, "top_k"),
        (("query",), 2, "Give one program"),
        (("query", "absent.py"), 1, "Cannot read absent.py"),
        (("runs", "show", "absent"), 1, "no saved run"),
    ],
)
def test_bad_input_gets_one_clear_line(repo, run_sleuth, arguments, status, cause):
    (repo / "empty").mkdir()
    done = run_sleuth(*arguments, cwd=repo)
    assert_one_line(done, status, cause)
    assert len(done.stderr.splitlines()) == 1


def test_an_unreachable_endpoint_is_named(repo, run_sleuth, closed_url):
    done = run_sleuth(*ASK, cwd=repo, OPENAI_BASE_URL=f"{closed_url}/v1")
    assert_one_line(done, 1, closed_url.removeprefix("http://"))
    assert json.loads(run_sleuth("runs", "--json").stdout)[0]["status"] == "failed"


def test_query_shows_every_method_of_a_long_class(repo, run_sleuth):
    method = "    def method_number_{}(self, first, second):\n" + "        pass\n" * 4
    (repo / "big.py").write_text("class Big:\n" + "".join(map(method.format, range(80))))
    shown = run_sleuth(
        "query", "-c", 'show(rag.scope().named("Big"))', "--sandbox", "monty", cwd=repo
    )
    assert shown.stdout.count("def method_number_") == 80
