"""A command imports only what it needs."""

import os
import re
import subprocess
import time

import pytest
from typer.testing import CliRunner

from sleuth import Sleuth
from sleuth.cli import commands, main
from sleuth.cli.commands import COMMANDS
from sleuth.cli.main import app
from sleuth.settings import default_home

HEAVY = {
    *("pydantic", "typer", "rich", "asyncio", "numpy", "sqlalchemy", "jinja2", "httpx2"),
    *("tree_sitter", "importlib.metadata", "multiprocessing", "sleuth.query", "sleuth.llm"),
    *("sleuth.cli.ask", "sleuth.cli.serve"),
}


def test_indexing_an_unchanged_checkout_imports_nothing_heavy(repo, run_sleuth, monkeypatch):
    for name in [name for name in os.environ if name.startswith("SLEUTH_TEST_")]:
        monkeypatch.delenv(name)
    (default_home() / "settings.json").write_text('{"version": 1, "model": "ollama:qwen3:8b"}')
    monkeypatch.setenv("SLEUTH_EXCLUDE", "*.md")
    subprocess.run(["git", "init", "-q", repo], check=True)
    time.sleep(0.1)  # a younger file is read again the next time
    Sleuth(repo).index()
    done = run_sleuth("index", repo, PYTHONPROFILEIMPORTTIME="1")
    assert "(0 parsed now" in done.stdout, done.stderr
    imported = set(re.findall(r"^import time:.*\| +(\S+)$", done.stderr, re.MULTILINE))
    assert "sleuth.index.refresh" in imported
    assert imported & HEAVY == set()


def test_the_help_loads_every_command():
    shown = CliRunner().invoke(app, ["--help"])
    assert shown.exit_code == 0
    assert [name for name in COMMANDS if not re.search(rf"\b{name}  +[A-Z]", shown.output)] == []


def test_a_misspelt_command_gets_a_suggestion():
    assert "Did you mean 'index'?" in CliRunner().invoke(app, ["indx"]).output


@pytest.mark.parametrize(
    "line", ["", ".", "shop", "--json", "--json shop", "shop --json", "absent", "--json --json"]
)
def test_index_does_the_same_without_the_parser(tmp_path, monkeypatch, capsys, line):
    (tmp_path / "shop").mkdir()
    (tmp_path / "a.txt").write_text("one")
    (tmp_path / "shop" / "b.txt").write_text("two")
    time.sleep(0.06)
    monkeypatch.chdir(tmp_path)
    arguments = ["index", *line.split()]
    CliRunner().invoke(app, arguments)
    parsed = CliRunner().invoke(app, arguments)
    monkeypatch.delattr(commands, "app")
    if parsed.exception:
        with pytest.raises(type(parsed.exception), match=re.escape(str(parsed.exception))):
            main._run(arguments)
    else:
        main._run(arguments)
    assert capsys.readouterr().out == parsed.stdout


@pytest.mark.parametrize("line", ["index a b", "index --jsno", "index -- --json", "index --help"])
def test_any_other_line_goes_to_the_parser(monkeypatch, line):
    asked = []
    monkeypatch.setattr(commands, "app", lambda: asked.append(line))
    main._run(line.split())
    assert asked == [line]
