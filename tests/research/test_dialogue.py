from sleuth.llm.protocol import Reply
from sleuth.llm.usage import Usage
from sleuth.research import dialogue
from sleuth.research.approach import Approach
from sleuth.research.budget import Budget
from tests.scripted import Script


async def test_a_long_answer_streams_whole_without_being_parsed_for_each_chunk(monkeypatch):
    parsed, events, parse = [], [], dialogue.parse_reply
    monkeypatch.setattr(
        dialogue, "parse_reply", lambda text, **how: parsed.append(1) or parse(text, **how)
    )
    answer = "a word " * 10_000 + "more"
    model = Script(f"<answer>{answer}</answer>")
    talk = dialogue.Dialogue(model, Budget(50_000, 200_000), Approach(), events.append)
    talk.say("synthesis", limit="", parts=(), repairs=False)
    await talk.call("answer")
    assert "".join(event.text for event in events if event.type == "answer_text") == answer
    assert len(parsed) < 1_000


def test_a_refusal_gives_the_providers_reason(scripted):
    class Refuser(Script):
        async def stream(self, request):
            yield Reply("", "refused", Usage(), detail="cyber: No")

    assert "The provider says: cyber: No." in scripted(Refuser()).ask("How?").notes[-1]
