import pytest

from sleuth.llm.protocol import Reply
from sleuth.query.attachments import Attachment
from sleuth.research.background import Background
from sleuth.research.effort import effort_for, may_need_a_run
from sleuth.research.opening import Focus
from sleuth.research.replies import parse_reply
from tests.scripted import ANSWER, CLAIM, PROGRAM, Script, rulings

QUESTION = "How is VAT worked out?"
BROAD = "How is VAT worked out? Where is the rate set? What happens to a refund?"
PARTS = "<parts><part>the rate</part><part>rounding</part><part>refunds</part></parts>"
IDLE = "<code>print(1)</code>"


@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("Where is add_tax defined?", "lookup"),
        ("Who calls `Cart.total`?", "lookup"),
        ("What is the default timeout?", "lookup"),
        ("Where is the rate set, and why?", "focused"),
        ("How are redirects followed?", "focused"),
        ("Does a?.b?.c ?? d throw?", "focused"),
        (BROAD, "broad"),
        ("Tell me:\n1. the port\n2. the log line\n3. the jobs", "broad"),
        ("税はどう計算されますか\uff1f税率はどこですか\uff1f返金はどうなりますか\uff1f", "broad"),
        ("Describe the life cycle of an order.", "broad"),
    ],
)
def test_the_wording_gives_a_first_guess(question, name):
    assert effort_for(question).name == name


def until_stopped(messages):
    return ANSWER if "Write the <answer> now" in messages[-1] else IDLE


@pytest.mark.parametrize(
    ("question", "first", "settings", "rounds"),
    [
        (QUESTION, PROGRAM, {}, 5),
        (BROAD, PROGRAM, {}, 12),
        (QUESTION, PARTS + PROGRAM, {}, 12),
        (BROAD, PARTS + PROGRAM, {"max_rounds": 5}, 5),
    ],
)
def test_many_parts_get_more_rounds_unless_the_user_set_a_limit(
    scripted, question, first, settings, rounds
):
    script = Script(first, *[until_stopped] * 20)
    assert scripted(script, **settings).ask(question).iterations == rounds


def test_the_model_hears_what_is_left_and_which_parts_to_cover(scripted):
    script = Script(PARTS + PROGRAM, IDLE, ANSWER)
    scripted(script, max_rounds=2).ask(QUESTION)
    first, second, last = (request[-1] for request in script.requests)
    assert "Budget left: up to 2 rounds" in first
    assert "up to 1 round," in second
    assert "each of your 3 parts" in second
    assert "- the rate\n- rounding\n- refunds" in last
    assert "Budget left" not in last
    assert script.last_request.max_tokens == 8_000


@pytest.mark.parametrize("reply", [PARTS, f"<analysis>{PARTS}</analysis>", PARTS[:-8]])
def test_parts_are_read_wherever_they_stand(reply):
    parsed = parse_reply(reply + PROGRAM)
    assert parsed.parts == ["the rate", "rounding", "refunds"]
    assert parsed.code


@pytest.mark.parametrize("tag", ["note", "reasoning"])
def test_the_note_is_read_under_both_names(tag):
    assert parse_reply(f"<analysis><{tag}>Go on.</{tag}></analysis>").analysis.reasoning == "Go on."


class Thinker(Script):
    async def stream(self, request):
        async for item in super().stream(request):
            if isinstance(item, Reply) and not request.system.startswith("You check claims"):
                usage = item.usage.model_copy(update={"output_tokens": 7_000})
                item = Reply(item.text, item.finish, usage)
            yield item


@pytest.mark.parametrize("limit", [30_000, 36_000, 42_000])
def test_room_is_held_back_for_thinking(scripted, limit):
    script = Thinker(PROGRAM, *[until_stopped] * 9)
    result = scripted(script, max_tokens=limit).ask(QUESTION)
    assert result.verdict.valid
    assert result.usage.spent <= limit - limit // 5


def test_a_repair_may_look_once_when_the_rounds_are_spent(scripted):
    script = Script(IDLE, ANSWER, PROGRAM, ANSWER)
    result = scripted(script, max_rounds=1).ask(QUESTION)
    assert "No more programs" not in script.requests[2][-1]
    assert "the whole <answer>, now" in script.requests[3][-1]
    assert (result.verdict.valid, result.iterations) == (True, 2)


def test_one_failed_claim_among_many_buys_a_repair(scripted):
    long = f"<answer>{CLAIM} {CLAIM} {CLAIM} {CLAIM}\n\nThe rate is read from a database.</answer>"
    result = scripted(Script(PROGRAM, long, ANSWER, judge=doubt_databases)).ask(QUESTION)
    assert result.answer == CLAIM


def doubt_databases(text):
    return rulings(text, lambda claim: "unsupported" if "database" in claim else "supported")


def test_a_prediction_comes_with_how_to_turn_the_lab_on(scripted):
    predicted = f"<answer>{CLAIM[:-1]} (predicted from source).</answer>"
    assert "sleuth lab setup" in scripted(Script(PROGRAM, predicted)).ask(QUESTION).notes[-1]
    assert "lab" not in " ".join(scripted(Script(PROGRAM, ANSWER)).ask(QUESTION).notes)


@pytest.mark.parametrize(
    ("question", "told"), [("Как рассчитывается налог на покупку?", True), (QUESTION, False)]
)
def test_the_model_is_told_to_search_in_the_language_of_the_code(scripted, question, told):
    script = Script(PROGRAM, ANSWER)
    scripted(script).ask(question)
    assert ("The question is in Russian" in str(script.requests[0])) is told


@pytest.mark.parametrize(("window", "is_long"), [(200_000, True), (16_000, False)])
def test_a_long_answer_is_invited_only_where_it_fits(scripted, window, is_long):
    script = Script(PROGRAM, ANSWER, context_tokens=window)
    scripted(script).ask("What is VAT, how is it added, and where?")
    opening = script.requests[0][-1]
    assert ("a broad question" in opening, "may be long" in opening) == (True, is_long)


@pytest.mark.parametrize(
    ("question", "focus", "name", "opening"),
    [
        (BROAD, Focus(rewrites=[QUESTION]), "broad", 1_800),
        (QUESTION, Focus(rewrites=[BROAD]), "broad", 1_800),
        (BROAD, Focus(attachments=[Attachment(text="x")]), "broad", 2_600),
        ("Where is it?", Focus(attachments=[Attachment(text="x")]), "focused", 2_600),
    ],
)
def test_a_rewrite_or_an_attachment_never_lowers_the_effort(question, focus, name, opening):
    effort = Background(focus).effort(question)
    assert (effort.name, effort.opening) == (name, opening)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Why are the gateways separate classes?", False),
        ("How does the runtime parser coordinate with the logger?", False),
        ("What happens to a refund?", True),
        ("How long does a checkout take?", True),
        ("Start the server and send it an order.", True),
        ("Was gibt das Programm aus?", True),
        ("Why is that so? " * 40, True),
    ],
)
def test_only_a_question_about_the_source_does_without_advice_on_the_lab(question, expected):
    assert may_need_a_run(question) is expected
