from sleuth.chat.records import TurnResult
from sleuth.judge.verdict import Citation, Claim, decide
from sleuth.llm.usage import estimate_tokens
from sleuth.server.mcp.asking import answer_of
from sleuth.server.mcp.budget import MAX_TOKENS


def turn(answer, citations, claims):
    unverified = [cited.label for cited in citations if not cited.verified]
    return TurnResult(
        run_id="r1",
        conversation_id="c1",
        question="Why?",
        answer=answer,
        citations=citations,
        sources=citations,
        verdict=decide(claims, unverified, []),
    )


def lines(file, **fields):
    return Citation(kind="lines", file=file, start_line=1, end_line=2, **fields)


def test_a_cut_answer_keeps_its_verdict_and_counts_what_failed():
    ghosts = [lines(f"ghost{n}.py") for n in range(2_000)]
    claims = [Claim(text="価格 " * 200, status="contradicted", reason="No. " * 200)] * 300
    answer = answer_of(turn("価格 " * 50_000, ghosts, claims))
    text = answer.as_text()
    assert max(estimate_tokens(text), estimate_tokens(answer.model_dump_json())) <= MAX_TOKENS
    assert text.startswith("Verdict: NOT VALID")
    assert "2000 citations unverified" in answer.verdict.reason
    assert answer.unverified[0] == "ghost0.py:1-2"
    assert answer.unverified[-1].endswith("more, of 2,000")
    assert answer.failed_claims[-1].endswith("more, of 300")
    assert answer.notes[0].startswith(f"Cut after {len(answer.answer):,} of 150,000 characters.")


def test_an_answer_that_fits_keeps_every_source_and_says_what_is_stale_or_unchecked():
    cited = [lines(f"file{n}.py", verified=True, stale=n == 7) for n in range(40)]
    cited.append(Citation(kind="query", query="q3", verified=True, text="[q3] x gave 0.\nrows"))
    answer = answer_of(turn("Short.", cited, [Claim(text="Short.", status="unchecked")]))
    assert (answer.answer, answer.notes, answer.stale) == ("Short.", [], ["file7.py:1-2"])
    assert (len(answer.sources), answer.sources[-1]) == (41, "[q3] x gave 0.")
    assert answer.as_text().startswith("Verdict: NOT CHECKED.")
