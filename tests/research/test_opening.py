import pytest

from sleuth import Sleuth
from sleuth.research.background import Background
from sleuth.research.opening import Focus, run_opening
from tests.query.helpers import scopes, step, write
from tests.scripted import ANSWER, PROGRAM, Script


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Who calls rate?", ["add_tax"]),
        ("which functions call `tax.add_tax()`", ["total"]),
        ("Where is formatPrice called?", ["priceLabel"]),
        ("What does add_tax call?", ["rate"]),
        ("What subclasses Gateway?", ["CardGateway", "VoucherGateway"]),
        ("What does the CardGateway class inherit from?", ["Gateway"]),
        ("What does retry inherit from?", []),
        ("Which functions are called by add_tax?", ["rate"]),
        ("Which tests cover rate?", ["test_total_includes_tax"]),
        ("Where is RATES used?", ["rate"]),
    ],
)
def test_a_question_about_a_relation_gets_the_graphs_list(repo, question, expected):
    result = Sleuth(repo).ask(question)
    assert [scope.name for scope in result.context if scope.score == 1] == expected
    assert result.regime is None


def test_guesses_are_labelled(repo):
    evidence = Sleuth(repo).ask("Who calls CardGateway.charge?").evidence
    assert "calls CardGateway.charge at line 22 (dispatch)" in evidence
    assert "calls CardGateway.charge at line 25 (candidate)" in evidence


def test_a_name_that_no_scope_has_is_looked_for_as_text(repo):
    assert 'os.environ.get("CARD_LIMIT"' in Sleuth(repo).ask("Where is CARD_LIMIT read?").evidence


def test_with_no_model_the_evidence_is_not_passed_off_as_an_answer(repo):
    result = Sleuth(repo).ask("How is the total of a cart computed?")
    assert (result.answer, result.verdict, result.citations) == (None, None, [])
    assert "total" in [scope.name for scope in result.context[:3]]
    assert any("No model wrote or judged" in note for note in result.notes)


def opened(host, question, **focus):
    run_opening(host, question, Focus(**focus))
    return host.take(), [found.scope for found in host.evidence.context()]


def test_rewrites_are_searched_in_the_questions_place_and_merged(host):
    text, context = opened(host, "and that?", rewrites=["tax rate", "tax on a refund"])
    assert {"rate", "Refunds"} <= {scope.name for scope in context}
    assert text.count("function add_tax") == 1


def test_filters_hold_for_all_that_is_shown(host):
    _, context = opened(host, "tax on a price, in `add_tax`", filters={"language": "typescript"})
    assert {scope.language for scope in context} == {"typescript"}


def test_filters_also_bind_the_models_own_searches(host):
    Background(Focus(filters={"language": "typescript"})).open(host, "price")
    receipt = scopes(host, step("search", text="price"))
    assert {found.scope.language for found in receipt.rows} == {"typescript"}
    assert "The user limited searches" in str(receipt)


def test_the_editors_selection_is_shown_and_a_wrong_file_is_reported(host):
    text, _ = opened(host, "what is this?", file="shop/views.py", selection=(19, 21))
    assert "The user has this selected" in text
    assert host.evidence.lines["shop/views.py"] >= {19, 20, 21}
    opened(host, "what is this?", file="absent.py")
    assert "The open file was left out" in " ".join(host.lookups.warnings)


def test_a_header_is_searched_whole_and_a_blank_is_not_searched(repo):
    evidence = Sleuth(repo).ask("Does the cart read `X-Real-IP`, or any _ in it?").evidence
    assert [line.partition(" gave")[0] for line in evidence.split("\n") if " grep(" in line] == [
        r"[q1] grep('\\bX\\-Real\\-IP\\b')"
    ]


def test_many_quoted_texts_leave_room_for_the_search(repo):
    notes = "".join(f"import lib/web/{n}\nsee /web, /api, /old and /new\n\n\n\n" for n in range(9))
    write(repo, {"notes.sh": notes})
    question = "Do `/web`, `/api`, `/old` and `/new` add the tax to an amount?"
    evidence = Sleuth(repo).ask(question).evidence
    assert "/web\\\\b') gave 9 lines. Picked for showing: 4." in evidence
    assert "return round(" in evidence


SHORT = "How is tax added to an amount?"
LONG = "I am new to this shop, and would like to understand it. " * 11 + SHORT


def test_with_no_model_a_long_question_gets_its_best_hits_whole(repo):
    assert "return round(" in Sleuth(repo).ask(LONG).evidence


def test_a_model_gets_only_the_signatures_of_a_long_questions_hits(scripted):
    script = Script(PROGRAM, ANSWER, PROGRAM, ANSWER)
    sleuth = scripted(script)
    sleuth.ask(SHORT)
    sleuth.ask(LONG)
    first, second = (request[0] for request in script.requests[::2])
    assert "return round(" in first
    assert "def add_tax(" in second
    assert "return round(" not in second


def test_a_products_name_is_shown_in_code_and_not_in_prose(repo):
    write(repo, {"A.md": "Thanks from the PayCo team.\n" * 30, "z.py": "def f():\n    'PayCo'\n"})
    hits = Sleuth(repo).ask("How does PayCo add tax?").evidence.partition("search(")[0]
    assert "gave 31 lines" in hits
    assert "z.py:2" in hits
    assert "Thanks" not in hits
