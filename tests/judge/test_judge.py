import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from sleuth.judge.checking import read_rulings
from sleuth.judge.citations import Verifier
from sleuth.judge.judge import Judge
from sleuth.judge.relevance import Relevance
from sleuth.judge.statements import split_statements
from sleuth.judge.verdict import Verdict
from sleuth.query.render.blocks import Block
from sleuth.query.render.page import Showing
from tests.query.helpers import look_up, named, scopes, step, write
from tests.scripted import Script, rulings

ODD_PATH = "données/[id]/注文 v2.py"


@pytest.fixture
def host(repo, open_host):
    """The model has seen auth.py:80-95, long.py, the odd path and one receipt for callers."""
    doc = '    """' + "Words.\n    " * 30 + '"""\n'
    files = {
        "auth.py": "".join(f"step_{n} = {n}\n" for n in range(1, 101)),
        "long.py": "".join(f"value_{n} = '{'v' * 50}'\n" for n in range(300)),
        "doc.py": f"def documented():\n{doc}    return 1\n",
        ODD_PATH: "order = 1\n",
    }
    host = open_host(write(repo, files))
    for receipt in (
        scopes(host, named("rate"), step("callers")),
        scopes(host, named("documented")),
        look_up(host, "read", file="auth.py", start=80, end=95),
        look_up(host, "read", file="long.py"),
        look_up(host, "read", file=ODD_PATH),
    ):
        host.show(Showing(receipt.rows, [receipt]))
    host.take()
    return host


def cited(host, answer):
    marks = Verifier(host.corpus, host.evidence).references(answer)
    return [(c.label, c.verified) for mark in marks for c in mark.citations]


async def judged(host, answer, judge=rulings, tokens=50_000, window=200_000):
    script = Script(judge=judge, context_tokens=window)
    judgement = await Judge(script, "Why `asked_name`?", host.corpus, host.evidence).judge(
        answer, tokens
    )
    return judgement.verdict, script.judge_requests


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("[auth.py:80-95]", [("auth.py:80-95", True)]),
        ("[auth.py:1-20] [ghost.py:3]", [("auth.py:1-20", False), ("ghost.py:3", False)]),
        ("[auth.py:79-81]", [("auth.py:79-81", False)]),
        ("[auth.py:90-80]", [("auth.py:90-80", False)]),
        ("[auth.py:80-999999999]", [("auth.py:80-999999999", False)]),
        ("[auth.py:81, 96]", [("auth.py:81", True), ("auth.py:96", False)]),
        ("[auth.py:81; q1, q99]", [("auth.py:81", True), ("q1", True), ("q99", False)]),
        ("`[auth.py:L81–L82]` [`auth.py:83`]", [("auth.py:81-82", True), ("auth.py:83", True)]),
        ("[tax.py:12]", [("shop/tax.py:12", True)]),
        ("see auth.py:5 at example.com:80", [("auth.py:5", False)]),
        ("It is at ghost.py:3 too.", [("ghost.py:3", False)]),
        (f"[{ODD_PATH}:1]", [(f"{ODD_PATH}:1", True)]),
        ("[commit:1a2b3c4]", [("commit:1a2b3c4", False)]),
        ("[doc.py:1-33]", [("doc.py:1-33", True)]),
        ("[doc.py:15-20]", [("doc.py:15-20", False)]),
        ("[a.py](src/a.py#L10-L20)", [("src/a.py:10-20", False)]),
        ("[it](auth.py#L81) [web](https://example.com/a.py#L1)", [("auth.py:81", True)]),
        ("See src/a.py, lines 10-20.", [("src/a.py:10-20", False)]),
        ("In `auth.py` (lines 81 to 82).", [("auth.py:81-82", True)]),
        ("Line 3 of `ghost.py` says so.", [("ghost.py:3", False)]),
        ("`conf/a.ini:10-20`", [("conf/a.ini:10-20", False)]),
        ("```\nx = 1  # src/a.py:10-20\nat b.py:3\n```", [("src/a.py:10-20", False)]),
        ("[v2.1:src/a.py:1-2, 4]", [("v2.1:src/a.py:1-2", False), ("v2.1:src/a.py:4", False)]),
        ("[auth.py:81, auth.py:83]", [("auth.py:81", True), ("auth.py:83", True)]),
        ("[x1]", [("x1", False)]),
        ("items[self.start:10], rows[page.first:10], a[n/2:10], points[x1]", []),
        ("http://localhost:80/a.py:3 and docker.io/library/python:3", []),
        ("items[start:10], `a[self.n:3]`, [1:2]\n```\nx[a.b:1]\n```", []),
    ],
)
def test_a_citation_is_verified_only_if_it_was_shown(host, answer, expected):
    assert cited(host, answer) == expected


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("One [q1]. Two. [q2] Three.", [("One [q1].", 1), ("Two. [q2]", 1), ("Three.", 1)]),
        ("One. Two, e.g. `a. b` [q1].", [("One.", 1), ("Two, e.g. `a. b` [q1].", 1)]),
        (
            "# Title\n\nBare.\n\n- A [q1]\n- B",
            [("# Title", 0), ("Bare.", 0), ("- A [q1]", 1), ("- B", 0)],
        ),
        ("These [q1]:\n- A\n\nBare.", [("These [q1]:", 1), ("- A", 1), ("Bare.", 0)]),
        ("Two ways:\n- A [q1]\n- B [q2]", [("Two ways:", 2), ("- A [q1]", 1), ("- B [q2]", 1)]),
        ("| A | B |\n|---|---|\n| 1 | x [q1] |", [("| 1 | x [q1] |", 1)]),
        ("## Tax is never rounded\n\nSo [q1].", [("## Tax is never rounded", 0), ("So [q1].", 1)]),
        ("So:\n\n```\na. b\n\nc\n```\n[q1]", [("So:\n\n```\na. b\n\nc\n```\n[q1]", 1)]),
        (
            "It is 3 [q1]. It is 4. Next [q2].",
            [("It is 3 [q1].", 1), ("It is 4.", 1), ("Next [q2].", 1)],
        ),
        ("- A\n- B\n\nSources: [q1] [q2]", [("- A", 2), ("- B\n\nSources: [q1] [q2]", 2)]),
        ("1. A. B [q1].", [("1. A.", 1), ("B [q1].", 1)]),
        ("## A\nB [q1].", [("## A", 0), ("B [q1].", 1)]),
        ("A [general knowledge]. B [q1].", [("A [general knowledge].", 0), ("B [q1].", 1)]),
        ("一つ [q1]。二つ [q2]。", [("一つ [q1]。", 1), ("二つ [q2]。", 1)]),
    ],
)
def test_an_answer_splits_into_statements_with_their_sources(host, answer, expected):
    statements = split_statements(answer, Verifier(host.corpus, host.evidence).references(answer))
    assert [(s.text, len(s.citations)) for s in statements] == expected


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(["Fact", " [q1]", ". ", "\n", "\n\n", "\n- ", "`", ":", "|", "["])))
def test_no_word_of_an_answer_escapes_the_judge(host, parts):
    answer = "".join(parts)
    statements = split_statements(answer, Verifier(host.corpus, host.evidence).references(answer))
    assert sum(statement.text.count("Fact") for statement in statements) == answer.count("Fact")


def by_word(text):
    return rulings(text, lambda claim: claim.split()[0])


@pytest.mark.parametrize(
    ("statuses", "valid", "score"),
    [
        ("supported supported unsupported", False, 2 / 3),
        ("supported unsupported", False, 0.5),
        ("supported supported supported contradicted", False, 0.75),
        ("supported unsure", False, 0.5),
        ("supported no_fact", False, 0.5),
    ],
)
async def test_the_score_is_the_mean_over_claims(host, statuses, valid, score):
    answer = " ".join(f"{status} {n} [auth.py:80]." for n, status in enumerate(statuses.split()))
    verdict, _ = await judged(host, answer, by_word)
    assert (verdict.valid, verdict.score, verdict.checked) == (valid, score, True)


async def test_a_fact_needs_a_source_and_not_finding_needs_none(host):
    verdict, _ = await judged(host, "supported but bare.\n\nno_fact I did not find it.", by_word)
    assert [claim.status for claim in verdict.claims] == ["unsupported", "no_fact"]
    assert (verdict.valid, verdict.score) == (False, 0)


async def test_one_unverified_citation_fails_an_answer_that_the_model_likes(host):
    verdict, _ = await judged(host, "It is so [auth.py:80] [auth.py:1].")
    assert (verdict.valid, verdict.score, verdict.unverified) == (False, 1, ("auth.py:1",))


async def test_the_judge_sees_only_what_a_claim_cites(host):
    _, (request,) = await judged(host, "It is so [auth.py:81-82]. It has a caller [q1].")
    assert re.findall(r"step_(\d+) =", request) == ["81", "82"]
    assert "function add_tax; calls rate at line 12" in request


async def test_the_judge_is_told_which_scope_holds_the_lines(host):
    _, (request,) = await judged(host, "`add_tax` rounds [shop/tax.py:12].")
    assert '<source name="shop/tax.py:12" in="function add_tax">\nreturn' in request


async def test_the_judge_sees_the_program_behind_a_computed_figure(host):
    receipt = look_up(host, "files")
    host.printed("7\n")
    host.take(program="print(len(rag.files()) // 2)")
    _, (request,) = await judged(host, f"Half is 7 (computed) [{receipt.id}].")
    assert "print(len(rag.files()) // 2)" in request


async def test_a_program_is_given_once_for_all_its_receipts(host):
    first, second = look_up(host, "files"), look_up(host, "grep", pattern="rate")
    host.printed("7\n")
    host.take(program="print(len(files) - len(hits))")
    _, (request,) = await judged(host, f"It is 7 (computed) [{first.id}] [{second.id}].")
    assert request.count("print(len(files) - len(hits))") == 1
    assert f"Its program is that of {first.id}." in request


async def test_a_claim_that_gives_a_line_gets_numbered_lines(host):
    _, (request,) = await judged(host, "`add_tax` rounds on line 12 [shop/tax.py:12].")
    assert "\n12 return" in request


async def test_for_a_small_window_evidence_is_split_over_calls_and_none_is_lost(host):
    def only_the_end(text):
        return rulings(text, lambda _: "supported" if "value_299" in text else "unsupported")

    verdict, requests = await judged(
        host, "It ends so [long.py:1-300].", only_the_end, window=8_192
    )
    sources = ["".join(re.findall(r'<source .*?">\n(.*?)\n</source>', r, re.S)) for r in requests]
    assert max(map(len, sources)) <= 6_000
    assert "".join(sources).count("value_") == 300
    assert verdict.valid


async def test_broken_json_is_mended(host):
    reply = "Sure!\n```json\n{claims: [{id: 1, status: 'Supported',}"
    assert (await judged(host, "It is so [auth.py:80].", lambda _: reply))[0].valid


@pytest.mark.parametrize(("reply", "tokens"), [("Looks fine", 9_000), ("{}", 9_000), ("", 10)])
async def test_the_judge_abstains_when_it_cannot_check(host, reply, tokens):
    verdict, _ = await judged(host, "It is so [auth.py:80].", lambda _: reply, tokens)
    assert (verdict.valid, verdict.score, verdict.checked) == (False, 0.5, False)


async def test_the_judge_abstains_without_evidence(repo, open_host):
    verdict, requests = await judged(open_host(repo), "It is so.")
    assert (verdict.score, verdict.checked, requests) == (0.5, False, [])


async def test_abstaining_never_hides_an_unverified_citation(host):
    verdict, _ = await judged(host, "It is so [ghost.py:1].", lambda _: "")
    assert (verdict.valid, verdict.score, verdict.checked) == (False, 0, True)


async def test_invented_names_are_flagged(host):
    answer = "`Cart.add_vat` and add_ta use `asked_name`, `formatPrice` and `tax.py` [auth.py:80]."
    assert (await judged(host, answer))[0].unknown_names == ("add_vat", "add_ta")


def test_a_verdict_cannot_claim_more_than_it_earned():
    with pytest.raises(ValidationError):
        Verdict(valid=True, score=0.59, reason="")


def test_relevance_rises_with_stems_names_and_filters():
    rate = Relevance("How are redirects followed safely?")
    scores = [
        rate(Block("function f"), "nothing"),
        rate(Block("function f"), "a redirect"),
        rate(Block("function f"), "redirects"),
        rate(Block("function f", "http.py", filter_words="http"), "redirects"),
        rate(Block("function follow"), "redirects"),
    ]
    assert scores == sorted(set(scores))
    assert (scores[0], rate(Block("function follow"), "redirects followed safely")) == (0, 1)


@pytest.mark.parametrize(
    ("reason", "read"), [(r'"half \ud83d"', "half \ufffd"), (r'"whole \ud83d\ude42",', "whole 🙂")]
)
def test_escapes_in_a_reply_give_text_that_can_be_saved(reason, read):
    reply = f'{{"claims": [{{"id": 1, "status": "supported", "reason": {reason}}}]}}'
    assert read_rulings(reply)[1].reason == read
