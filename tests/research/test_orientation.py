import pytest

from sleuth.research.opening import run_opening


def plans_for(host, question):
    run_opening(host, question)
    return [receipt.plan.partition("(")[0] for receipt in host.lookups.receipts.values()]


@pytest.fixture
def host(repo, open_host):
    (repo / "README.md").write_text("![badge](b.svg)\n\n# Acme\n\nIt sells.\n\n<img src=a>\n")
    return open_host(repo)


@pytest.mark.parametrize(
    "question",
    [
        "What is this, and how does it fit together?",
        "How is this codebase organised?",
        "Give me an overview of Acme.",
        "Comment ce code est-il organisé ?",
    ],
)
def test_a_question_about_the_whole_opens_with_the_map(host, question):
    assert plans_for(host, question) == ["overview", "read"]
    shown = host.take()
    assert "- shop (5, " in shown
    assert shown.endswith("3 # Acme\n5 It sells.")


LONG = "keep a declined card from being charged a second time?"


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What is the architecture of payments?", ["overview", "search"]),
        ("What are the entry points?", ["overview", "entries"]),
        (f"How does the plugin architecture {LONG}", ["search"]),
        (f"How does the overall architecture {LONG}", ["overview", "search"]),
        ("What does the overview function do?", ["search"]),
        ("What is the code for a declined card?", ["search"]),
    ],
)
def test_a_narrower_question_gets_what_it_names(host, question, expected):
    assert plans_for(host, question) == expected
