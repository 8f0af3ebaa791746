import asyncio
import json
import re

import pytest

from sleuth.llm.protocol import ModelError
from tests.scripted import CLAIM, COMPLETE, Script

QUESTION = "How does a visit become a payment?"
PARTS = {"search": "Where is VAT worked out?", "graph": "What leads to the till?"}
SPLIT = json.dumps({"parts": [{"specialist": s, "question": q} for s, q in PARTS.items()]})
CHAIN = "`checkout` asks for the total [shop/cart.py:20-22]."
PROGRAMS = {
    "search": '<code>mine = 1\nshow(rag.scope().named("add_tax"))</code>',
    "graph": '<code>show(rag.scope().named("checkout"))\nprint(mine)</code>',
}


class Team(Script):
    """Plays each role by its system prompt."""

    def __init__(self, *splits, broken=(), greedy=False):
        super().__init__()
        self.splits, self.broken, self.greedy = list(splits or [SPLIT]), broken, greedy
        self.heard = {}

    def reply(self, system, messages):
        role = next((s for s in PARTS if f"the {s} specialist" in system), None)
        if system.startswith("You split"):
            role, text = "split", self.splits.pop(0)
        elif role in self.broken:
            raise ModelError("The provider is down. Try later.")
        elif role:
            text = PROGRAMS[role] if len(messages) == 1 or self.greedy else COMPLETE
        elif "Specialists have researched" in system:
            role, text = "synthesis", f"<answer>{CLAIM} {CHAIN * (not self.broken)}</answer>"
        else:
            return super().reply(system, messages)
        self.heard[role] = (system, *messages)
        return text, "complete"


def test_one_answer_is_written_from_both_specialists_evidence(scripted):
    team = Team()
    result = scripted(team).ask(QUESTION, deep=True)
    assert (result.answer, result.verdict.valid) == (f"{CLAIM} {CHAIN}", True)
    assert (result.iterations, result.partial) == (2, False)
    assert "12     return round(" in team.heard["synthesis"][1]
    assert "21     amount = cart.total()" in team.heard["synthesis"][1]


def test_each_specialist_has_its_own_prompt_examples_parts_and_sandbox(scripted):
    team = Team()
    scripted(team).ask(QUESTION, deep=True)
    search, graph = team.heard["search"], team.heard["graph"]
    assert ["# Trace" in heard[0] for heard in (search, graph)] == [False, True]
    assert [PARTS["graph"] in heard[1] for heard in (search, graph)] == [False, True]
    assert "name 'mine' is not defined" in graph[-1]


async def test_the_specialists_work_at_the_same_time(scripted):
    together = asyncio.Barrier(2)

    class Meeting(Team):
        async def stream(self, request):
            if "You are the" in request.system:
                await asyncio.wait_for(together.wait(), 60)
            async for item in super().stream(request):
                yield item

    events = [event async for event in scripted(Meeting()).stream(QUESTION, deep=True)]
    assert {event.specialist for event in events if event.type == "code"} == set(PARTS)
    assert [event.usage for event in events if event.type == "usage"][-1] == events[-1].result.usage


def test_they_share_one_budget(scripted):
    result = scripted(Team(greedy=True), max_tokens=25_000, max_rounds=50).ask(QUESTION, deep=True)
    assert result.usage.spent <= 25_000
    assert (result.verdict.valid, result.iterations > 2) == (True, True)


def test_the_answer_says_which_part_is_missing(scripted):
    result = scripted(Team(broken=["graph"])).ask(QUESTION, deep=True)
    assert result.answer == f"{CLAIM}\n\n**(⚠ not researched)** {PARTS['graph']}"
    assert result.partial
    assert any("graph specialist did not finish" in note for note in result.notes)


def test_if_both_fail_the_run_fails(scripted):
    with pytest.raises(ModelError):
        scripted(Team(broken=list(PARTS))).ask(QUESTION, deep=True)


def test_a_malformed_split_is_corrected_once_and_then_done_without(scripted):
    team = Team('{"parts": [{"question": "Where?", "specialist": "web"}]}', "No.")
    result = scripted(team).ask(QUESTION, deep=True)
    assert "parts.0.specialist" in team.heard["split"][-1]
    assert result.verdict.valid
    assert any("split was unreadable" in note for note in result.notes)


def test_a_first_part_that_the_graph_answers_leaves_the_others_their_search(scripted):
    asked = ["Who calls add_tax?", "How is a card charged?"]
    team = Team(json.dumps({"parts": [{"specialist": "graph", "question": q} for q in asked]}))
    scripted(team).ask(QUESTION, deep=True)
    opening = team.heard["graph"][1]
    assert "named('add_tax').callers()" in opening
    assert re.findall(r"search\('(.*?)'", opening) == [asked[1]]
