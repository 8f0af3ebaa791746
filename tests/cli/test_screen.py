"""What a person sees in a terminal of 80 by 24."""

import io
import re

import pytest
from rich.cells import cell_len
from rich.console import Console

from sleuth import Sleuth
from sleuth.cli import answer
from sleuth.cli.map_view import print_map

_ESCAPE = re.compile(r"\x1b\[[\d;]*m|\x1b\]8;.*?\x1b\\")


def terminal(*, is_terminal=True):
    return Console(
        file=io.StringIO(),
        force_terminal=is_terminal,
        color_system="standard" if is_terminal else None,
        width=80,
        height=24,
        markup=False,
    )


def rows_of(screen):
    rows = _ESCAPE.sub("", screen.file.getvalue()).splitlines()
    assert max(map(cell_len, rows)) <= 80
    assert not any("\x1b" in row for row in rows)
    return rows


@pytest.fixture
def show(repo, monkeypatch):
    def show(question, *, is_terminal=True, **options):
        screen = terminal(is_terminal=is_terminal)
        monkeypatch.setattr(answer, "console", lambda: screen)
        result = Sleuth(repo).ask(question)
        answer.print_result(result, repo, **options)
        return screen, result

    return show


def test_callers_stand_apart_from_the_definition_with_their_lines(show):
    screen, _ = show("Who calls rate?")
    rows = rows_of(screen)
    assert rows[1:3] == ["Definition", "    rate  shop/tax.py:6"]
    at = rows.index("Callers of rate")
    assert rows[at + 1] == "    add_tax  shop/tax.py:12"
    assert rows[at + 2].startswith("    12 │ return ")
    assert re.search(r"\x1b\[\d+mreturn", screen.file.getvalue())


def test_a_long_list_fits_the_screen_and_says_what_is_cut(repo, show):
    caller = "def a_rather_long_name_{}():\n    return rate('税\x1b[2J' + '{}')\n\n\n"
    text = "".join(caller.format(n, "x" * 90) for n in range(30))
    (repo / "shop" / f"{'long_' * 20}.py").write_text(f"from shop.tax import rate\n{text}", "utf-8")
    rows = rows_of(show("Who calls rate?")[0])
    assert len(rows) < 24
    assert any(re.fullmatch(r"Callers of rate \(\d of 31\)", row) for row in rows)
    assert any("--all" in row for row in rows)
    everything = rows_of(show("Who calls rate?", everything=True)[0])
    assert "Callers of rate (31)" in everything
    assert sum("│ return" in row for row in everything) >= 31


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("Who calls add_taxx?", "Nothing here is named add_taxx. Did you mean add_tax?"),
        ("What does Cart.rate do?", "Nothing here is named Cart.rate. Did you mean rate?"),
        ("Who uses os.environ?", "os.environ is not defined here, though the text has it."),
    ],
)
def test_a_name_that_does_not_exist_is_said_not_to(show, question, said):
    assert rows_of(show(question)[0])[1] == said


@pytest.mark.parametrize("question", ["How is tax added?", "How is this codebase organised?"])
def test_a_pipe_and_the_json_get_the_whole_evidence(show, question):
    assert len(rows_of(show(question)[0])) < 24
    screen, result = show(question, is_terminal=False)
    assert result.evidence.split("\n")[0] in screen.file.getvalue()
    assert "shortlist" not in result.model_dump()


def test_the_map_is_wrapped_to_the_terminal(repo):
    screen = terminal()
    print_map(Sleuth(repo).map(), repo, screen)
    rows = rows_of(screen)
    assert any(row.startswith("  shop  5 files") for row in rows)
    assert "Where to start reading" in rows
