import pytest

from sleuth.query.attachments import Attachment
from sleuth.research.opening import Focus, run_opening
from sleuth.search.parts import parts_of, quoted_strings
from sleuth.search.ranking import is_catalogue
from tests.query.helpers import write

PREAMBLE = "I joined the team last week, and " + " ".join(f"note{c}x" for c in "abcdefghij" * 4)
FILES = {
    "mail.py": 'def deliver_invoice(to):\n    raise ValueError("the box is full")\n',
    "stock.py": "def reserve_warehouse_shelf():\n    print(f'only {n} left')\n",
    "refund.py": "".join(f"def refund_{n}():\n    refund_money()\n" for n in "abcdefghijklmn"),
    "CHANGELOG.md": "# 0.1\nDeliver the invoice.\n# 0.2\nDeliver an invoice again.\n",
    **{f"locale/l{n}/app.po": 'msgid "the box is full"\nmsgid "invoice"\n' for n in range(12)},
}


@pytest.fixture
def opening(tmp_path, open_host):
    def run(question, focus=None):
        host = open_host(write(tmp_path, FILES))
        run_opening(host, question, focus)
        return host.take(11_000), [found.scope.name for found in host.evidence.context()]

    return run


def test_code_comes_before_changelogs_and_translations(opening):
    assert opening("How is an invoice delivered?")[1][0] == "deliver_invoice"


def test_each_part_of_a_long_question_is_searched(opening):
    asked = "How is money refunded to a buyer? Where is a warehouse shelf reserved?"
    names = opening(f"{PREAMBLE}. {asked}")[1][:5]
    assert "reserve_warehouse_shelf" in names
    assert any(name.startswith("refund_") for name in names)


def test_a_word_after_the_first_64_is_matched(opening):
    filler = " ".join(f"zz{a}{b}" for a in "abcdefghij" for b in "abcdefghij")
    assert opening(f"{filler} warehouse")[1] == ["reserve_warehouse_shelf"]


def test_a_quoted_message_leads_to_the_code_that_holds_it(opening):
    text, names = opening('Why do I get "the box is full"?')
    assert "grep(" in text
    assert names[0] == "deliver_invoice"


def test_a_number_in_a_quoted_message_matches_its_placeholder(opening):
    assert "gave 1 line" in opening('Why "only 12 left"?')[0]


def test_an_attached_traceback_and_a_place_in_the_question_lead_to_their_code(opening):
    trace = 'Traceback:\n  File "/srv/mail.py", line 2, in deliver_invoice\n'
    text, _ = opening("Why?", Focus(attachments=[Attachment(name="log.txt", text=trace)]))
    assert "attachment:log.txt" in text
    assert "raise ValueError" in text
    assert "only {n} left" in opening("What is at stock.py:2?")[0]


def test_apostrophes_quote_nothing_and_a_short_question_has_no_parts():
    text = "I don't see why it's 'not found' at `/api/items`, or with `--dry-run` in `main`."
    assert quoted_strings(text) == ["not found", "/api/items", "--dry-run"]
    assert parts_of(text) == []


def test_code_is_no_catalogue_whatever_its_name():
    assert all(map(is_catalogue, ["HISTORY.md", "docs/releases/1.2.txt", "ui/i18n/fr.json"]))
    assert not any(map(is_catalogue, ["history.py", "i18n/loader.ts", "changes/diff.go"]))
