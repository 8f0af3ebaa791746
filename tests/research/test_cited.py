"""The context leads with the scopes on which most of the answer rests."""

import pytest

from tests.query.helpers import write
from tests.scripted import COMPLETE, Script

STEPS = "".join(f"def {name}(x):\n    x += 1\n    return x\n" for name in ("one", "two", "three"))
READ = '<code>show(rag.read("steps.py", 1, 9))</code>'


@pytest.mark.parametrize(
    ("answer", "order"),
    [
        ("Each adds [steps.py:3-8].", ["two", "three", "one"]),
        ("Each adds, as `three` does [steps.py:1-9].", ["three"]),
        ("The last adds [steps.py:7-9]. So does the first [steps.py:1-3].", ["three", "one"]),
        ("The first adds [steps.py:1-3]. So does the last [steps.py:7-9].", ["one", "three"]),
    ],
)
def test_cited_scopes_lead_by_their_lines_names_and_place(repo, scripted, answer, order):
    write(repo, {"steps.py": STEPS})
    result = scripted(Script(READ, f"{COMPLETE}<answer>{answer}</answer>")).ask("What is added?")
    assert [scope.name for scope in result.context[: len(order)]] == order
