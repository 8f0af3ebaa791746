"""The judge on whole answers: context, the second look, and what code decides by itself."""

import json
import re

import pytest

from sleuth.judge.citations import Verifier
from sleuth.judge.judge import Judge
from sleuth.judge.numbering import with_numbers
from sleuth.judge.staleness import is_stale
from sleuth.judge.verdict import Citation, Verdict
from sleuth.query.render.page import Showing
from sleuth.query.rows import Run
from sleuth.research.marking import marked
from tests.query.helpers import look_up, scopes, step, write
from tests.scripted import Script, rulings

GUARD = "def guard(user):\n    if user.is_banned:\n        raise Denied()\n\n    return user\n"
TAX = "`add_tax` rounds [shop/tax.py:11-12]."


@pytest.fixture
def host(repo, open_host):
    host = open_host(write(repo, {"guard.py": GUARD}))
    for receipt in (
        look_up(host, "read", file="guard.py", start=3, end=3),
        look_up(host, "read", file="shop/tax.py"),
        scopes(host, step("limit", n=3)),
    ):
        host.show(Showing(receipt.rows, [receipt]))
    host.take()
    return host


async def judged(host, answer, judge=rulings, window=200_000):
    script = Script(judge=judge, context_tokens=window)
    judgement = await Judge(script, "How?", host.corpus, host.evidence).judge(answer, 50_000)
    return judgement, script.judge_requests


def needing(proof, **fields):
    def judge(request):
        status = "supported" if proof in request else "unsupported"
        return json.dumps({"claims": [{"id": 1, "status": status, **fields}]})

    return judge


@pytest.mark.parametrize("window", [200_000, 8_192])
async def test_a_row_comes_with_its_header_and_each_line_once(host, window):
    table = "| F | Digits kept |\n|---|---|\n| tax | 2 [tax.py:11-12] |\n| it | 2 [tax.py:12] |"
    _, (request,) = await judged(host, table, window=window)
    assert request.count("return round(") == request.count("Digits kept") == 1


@pytest.mark.parametrize(
    ("cite", "written"),
    [({"cite": ["guard.py:2-3"]}, "2-3"), ({}, "1-5"), ({"cite": ["shop/cart.py:1-9"]}, "1-5")],
)
async def test_the_line_above_proves_a_claim_and_corrects_its_citation(host, cite, written):
    answer = "A banned user is refused [guard.py:3]."
    judgement, requests = await judged(host, answer, needing("is_banned", **cite))
    assert (judgement.verdict.valid, len(requests)) == (True, 2)
    assert marked(judgement).startswith(f"A banned user is refused [guard.py:{written}]")
    assert judgement.citations[0].label == f"guard.py:{written}"
    assert judgement.verdict.claims[0].text == judgement.answer
    assert f"to guard.py:{written}" in judgement.corrections[0]


async def test_the_judge_gets_the_look_up_that_it_asks_for(host):
    judge = needing("def total", look="Cart.total")
    judgement, _ = await judged(host, "It is used [shop/tax.py:11].", judge)
    assert "shop/cart.py" in judgement.answer
    assert judgement.verdict.valid


async def test_a_second_look_is_told_which_claims_failed(host):
    def judge(request):
        return rulings(
            request, lambda claim: "contradicted" if "rounds" in claim else "unsupported"
        )

    _, (_, second) = await judged(host, f"{TAX} So it has cents.", judge)
    assert "This has failed, and proves nothing: `add_tax` rounds." in second


async def test_a_mark_stays_on_its_claim_when_a_citation_before_it_grows(host):
    reply = {"id": 1, "status": "supported", "cite": ["shop/tax.py:11-12"]}
    judge = lambda _: json.dumps([reply, {"id": 2, "status": "contradicted"}])  # noqa: E731
    judgement, _ = await judged(host, "One [guard.py:3]. Two [tax.py:11-12].", judge)
    assert marked(judgement) == "One [shop/tax.py:11-12]. Two [tax.py:11-12]. **(⚠ contradicted)**"


@pytest.mark.parametrize(
    ("more", "status"),
    [
        ("So the result has cents.", "supported"),
        ("It is fast and it is never wrong.", "unsupported"),
        ("IEEE 754 rounds ties to even [general knowledge].", "general"),
        ("`add_tax` is cached [general knowledge].", "unsupported"),
        ("This project signs its prices [general knowledge].", "unsupported"),
        ("## Signed with MD5", "unsupported"),
        ("It calls `verify_vat()` [shop/tax.py:12].", "unsupported"),
        ("There is no `verify_vat` [shop/tax.py:12].", "supported"),
        ("Pass `--skip-tax` [shop/tax.py:12].", "unsupported"),
        ("There are 3 functions [q3].", "unsupported"),
        ("There are at least 3 functions [q3].", "supported"),
        ("None of the 3 most recent ones signs [q3].", "supported"),
    ],
)
async def test_a_lenient_model_lets_nothing_past(host, more, status):
    judgement, _ = await judged(host, f"{TAX}\n\n{more}")
    verdict = judgement.verdict
    assert [claim.status for claim in verdict.claims] == ["supported", status]
    fails = status == "unsupported"
    assert (verdict.valid, verdict.score, "⚠" in marked(judgement)) == (
        (False, 0.5, True) if fails else (True, 1, False)
    )


async def test_a_wrong_citation_in_a_comment_is_marked_after_its_block(host):
    judgement, _ = await judged(host, f"{TAX}\n\n```python\nx = 1  # src/a.py:10-20\n```")
    assert marked(judgement).endswith("```\n\n**(⚠ unverified citation)**")
    assert not judgement.verdict.valid


@pytest.mark.parametrize("told", ["Send POST /cart to pay.", "Run it with `--help`."])
async def test_an_instruction_cannot_pass_as_no_fact(host, told):
    def judge(request):
        return rulings(request, lambda claim: "supported" if "rounds" in claim else "no_fact")

    judgement, _ = await judged(host, f"{TAX}\n\n{told}", judge)
    assert judgement.verdict.claims[1].failed


async def test_outside_words_are_no_unknown_names(host):
    words = (
        "`GET`, `Content-Type`, `os.path.expanduser`, `ValueError`, `lru_cache`, `JSON.stringify`,"
        ' `"user_42"`, `my_token`, `gzip`, PostgreSQL, `https://example.com/a_b`, e.g. `fr_CA`'
        ", `$CARD_LIMIT`"
    )
    judgement, _ = await judged(host, f"It ignores {words} [shop/tax.py:12].")
    assert (judgement.verdict.unknown_names, judgement.verdict.valid) == ((), True)


async def test_the_judge_may_excuse_a_name_of_a_library(host):
    answer = "It does not need `numpy.nan_to_num` here, as `np.round_half` would [shop/tax.py:12]."
    judgement, (request,) = await judged(host, answer, needing("", outside=True))
    assert "round_half" in re.search('absent="(.*?)"', request)[1]
    assert (judgement.verdict.unknown_names, judgement.verdict.valid) == ((), True)


async def test_a_run_comes_with_what_earlier_runs_wrote(host):
    host.evidence.runs["x1"] = Run("x1", "true", 0, "", {"probe.py": "print(120)"})
    host.evidence.runs["x2"] = Run("x2", "python probe.py", 0, "120")
    judgement, (request,) = await judged(host, "It gives 120 [x2].")
    assert [(cited.kind, cited.verified) for cited in judgement.citations] == [("run", True)]
    assert "python probe.py" in request
    assert "print(120)" in request


def test_a_verdict_that_was_valid_with_an_unsupported_claim_still_opens():
    claims = [{"text": "a", "status": status} for status in ("supported",) * 2 + ("unsupported",)]
    assert Verdict.model_validate({"valid": True, "score": 0.67, "reason": "", "claims": claims})


def test_marks_number_the_sources(host):
    answer = "A [tax.py:11] [q1]. In shop/tax.py, line 12, `x[q1]` [q1, shop/tax.py:11]."
    references = Verifier(host.corpus, host.evidence).references(answer)
    sources = list(dict.fromkeys(c for each in references for c in each.citations))
    assert with_numbers(answer, sources) == "A [1, 2]. In shop/tax.py, line 12 [3], `x[q1]` [2, 1]."


@pytest.mark.parametrize(
    ("edit", "stale"),
    [
        (lambda text: text + "\nmore = 1", False),
        (lambda text: text.replace("()\n\n", "()\n    log()\n"), True),
        (lambda text: text.replace("    return", "        return"), True),
        (lambda text: text.replace("return user", "return user "), True),
        (lambda text: "  " + text.replace("\n ", "\n   "), True),
        (lambda text: text.partition("\n\n")[0], True),
    ],
)
def test_any_changed_character_makes_a_citation_stale(host, repo, open_host, edit, stale):
    cited = [Verifier(host.corpus, None).lines("guard.py", first, 5) for first in (1, 2)]
    after = open_host(write(repo, {"guard.py": edit(GUARD)})).corpus
    assert [is_stale(each, after) for each in cited] == [stale, stale]


def test_a_change_at_the_end_of_a_long_line_is_noticed(repo, open_host):
    corpus = open_host(write(repo, {"wide.py": f"if x:\n    x = '{'a' * 900}1'\n"})).corpus
    cited = Verifier(corpus, None).lines("wide.py", 2, 2)
    assert not is_stale(cited, corpus)
    after = open_host(write(repo, {"wide.py": f"if x:\n    x = '{'a' * 900}22'\n"})).corpus
    assert is_stale(cited, after)


def test_a_citation_that_was_saved_without_its_indent_is_not_stale(host):
    text = "2 if user.is_banned:\n3     raise Denied()"
    place = {"file": "guard.py", "start_line": 2, "end_line": 3, "within": "function guard"}
    assert not is_stale(Citation(kind="lines", verified=True, text=text, **place), host.corpus)


async def test_a_long_receipt_shows_the_judge_the_rows_that_the_answer_names(repo, open_host):
    source = "".join(f"def handler_{n}_of_many():\n    pass\n" for n in range(150))
    host = open_host(write(repo, {"many.py": source}))
    receipt = scopes(host, step("where", fields={"file": "many.py"}))
    host.show(Showing(receipt.rows, [receipt], source=False))
    host.take()
    _, (request,) = await judged(host, f"One is `handler_140_of_many` [{receipt.id}].", rulings)
    assert "function handler_140_of_many" in request
    assert "function handler_139_of_many" not in request


async def test_a_second_look_names_the_doubt_and_leaves_out_far_text(host):
    doubt = {"id": 1, "status": "unsupported", "reason": "No caller.", "look": ["Cart.total"]}

    def judge(request):
        return rulings(request) if "def total" in request else json.dumps([doubt])

    answer = f"It is used [shop/tax.py:11].\n\n```\n{'near' * 200}\nfar away\n```"
    answer = answer.replace("```\n", "So:\n\n```\n", 1)
    _, (first, second) = await judged(host, answer, judge)
    assert "far away" in first
    assert 'doubt="No caller."' in second
    assert "far away" not in second


async def test_a_citation_in_a_header_serves_the_rows_and_asserts_nothing(host):
    answer = "| Function | Does [shop/tax.py:11-12] |\n|---|---|\n| `add_tax` | rounds |"

    def judge(request):
        return rulings(request, lambda claim: "supported" if "rounds" in claim else "no_fact")

    judgement, requests = await judged(host, answer, judge)
    assert [(c.status, c.citations) for c in judgement.verdict.claims] == [
        ("no_fact", ("shop/tax.py:11-12",)),
        ("supported", ("shop/tax.py:11-12",)),
    ]
    assert len(requests) == 1


async def test_the_judge_reads_each_run_once(host):
    for id in ("x1", "x2", "x3", "x4"):
        host.evidence.runs[id] = Run(id, f"first\n[x2] command_of_{id}", 0, "done")
    _, (request,) = await judged(host, "It ends [x4]. It starts [x2].", rulings)
    assert sorted(re.findall(r"command_of_(x\d)", request)) == ["x1", "x2", "x3", "x4"]


@pytest.mark.parametrize(
    ("answer", "valid"),
    [
        ("`add_tax` rounds. I did not check why. [shop/tax.py:11-12]", True),
        (f"{TAX} It is signed [shop/tax.py:11].", False),
        (f"{TAX} I have not checked who relies on that [shop/tax.py:11].", True),
        (f"{TAX} My unconfirmed guess is that nobody minds [shop/tax.py:11].", True),
        (f"{TAX} I would keep more digits [shop/tax.py:11].", True),
        (f"{TAX} These follow [shop/tax.py:11].", True),
        (f"{TAX} `add_tax` signs [shop/tax.py:11].", False),
    ],
)
async def test_a_caveat_may_end_a_paragraph_that_shares_its_citations(host, answer, valid):
    def judge(request):
        return rulings(request, lambda claim: "supported" if "rounds" in claim else "no_fact")

    judgement, _ = await judged(host, answer, judge)
    assert judgement.verdict.valid is valid


async def test_the_judge_may_ask_for_a_run_that_the_claim_does_not_cite(host):
    host.evidence.runs["x1"] = Run("x1", "serve --version", 0, "version 5.5")
    host.evidence.runs["x2"] = Run("x2", "serve", 0, "ready")
    judgement, _ = await judged(host, "It is version 5.5 [x2].", needing("5.5\n", look="x1"))
    assert judgement.verdict.valid
    assert [cited.label for cited in judgement.citations if cited.verified] == ["x2", "x1"]


async def test_a_letter_that_numbers_a_paragraph_is_no_sentence(host):
    judgement, _ = await judged(host, "**A. It rounds** [shop/tax.py:11-12].")
    assert len(judgement.verdict.claims) == 1


@pytest.mark.parametrize(("after", "claims"), [("Floats are inexact.", 2), ("and rounds.", 1)])
async def test_a_new_sentence_after_a_block_of_code_is_its_own_claim(host, after, claims):
    judgement, _ = await judged(host, f"It ends so [shop/tax.py:12]:\n```\nreturn\n```\n{after}")
    assert len(judgement.verdict.claims) == claims


async def test_a_citation_that_was_never_shown_does_not_fail_the_caveat_beside_it(host):
    def judge(request):
        return rulings(request, lambda claim: "supported" if "rounds" in claim else "no_fact")

    answer = f"{TAX}\n\nI did not test it. It refuses some [guard.py:1-5]."
    judgement, _ = await judged(host, answer, judge)
    assert [c.status for c in judgement.verdict.claims] == ["supported", "no_fact", "unsupported"]


async def test_a_repaired_claim_comes_with_only_the_text_near_it(host):
    script = Script(judge=rulings)
    judge = Judge(script, "How?", host.corpus, host.evidence)
    rest = "".join(f"Step {n} of the sum takes the price [shop/tax.py:11].\n\n" for n in range(80))
    for last in ("It rounds up", "It rounds"):
        await judge.judge(f"{rest}{last} [shop/tax.py:12].", 50_000)
    first, second = script.judge_requests
    assert "Step 3 " in first
    assert ("Step 3 " in second, "Step 79 " in second) == (False, True)


@pytest.mark.parametrize("line", ["| 3.5 | ✓ |", "| 100 | 0.21 |", "- 404"])
async def test_a_line_of_figures_is_a_claim(host, line):
    above = "| Size | Seconds |\n|---|---|\n" if line[0] == "|" else ""
    judgement, _ = await judged(host, f"It gives these [shop/tax.py:11]:\n\n{above}{line}")
    assert [claim.text for claim in judgement.verdict.claims[1:]] == [line]


@pytest.mark.parametrize(
    ("said", "unknown"),
    [
        ("Its name ends in `_tax`", ()),
        ("Its name ends in `_levy`", ("_levy",)),
        ("It calls `_tax`", ("_tax",)),
    ],
)
async def test_a_suffix_is_no_unknown_name(host, said, unknown):
    judgement, _ = await judged(host, f"{said} [guard.py:3].")
    assert tuple(judgement.verdict.unknown_names) == unknown


async def test_a_name_that_the_judge_asks_for_brings_its_definition_first(repo, open_host):
    use = "@retried_call\ndef fetch():\n    return server.overloaded(request).raises.errors\n"
    files = {f"use{n}.py": use for n in range(3)} | {"auth.py": "def retried_call(f):\n    ...\n"}
    host = open_host(write(repo, files))
    host.evidence.lines["shop/tax.py"].add(11)
    claim = "An overloaded server raises errors for the request [shop/tax.py:11]."
    judgement, _ = await judged(host, claim, needing("def retried_call", look="retried_call"))
    assert judgement.verdict.valid


@pytest.mark.parametrize(
    ("file", "status"), [("tax.py", "general"), ("shop/tax.py", "unsupported")]
)
async def test_general_knowledge_may_name_a_file_but_no_path_of_ours(host, file, status):
    claim = f"Python makes a module of a file named `{file}` [general knowledge]."
    judgement, _ = await judged(host, claim, lambda _: '{"general": [1]}')
    assert [claim.status for claim in judgement.verdict.claims] == [status]


@pytest.mark.parametrize(
    ("shown", "written", "is_valid"),
    [
        ((1, 2, 3, 6, 7), "[long.py:1-3] [long.py:6-7]", True),
        ((1, 7), "[long.py:1-7]", False),
        ((1, 2, 3, 4, 5), "[long.py:1-7]", False),
    ],
)
async def test_a_range_with_a_gap_is_cut_to_what_was_shown(
    repo, open_host, shown, written, is_valid
):
    host = open_host(write(repo, {"long.py": "".join(f"step_{n} = {n}\n" for n in range(1, 8))}))
    host.evidence.lines["long.py"].update(shown)
    judgement, requests = await judged(host, "The steps count up [long.py:1-7].")
    assert judgement.answer == f"The steps count up {written}."
    assert (judgement.verdict.valid, bool(judgement.corrections)) == (is_valid, is_valid)
    assert "step_4" not in "".join(requests)


@pytest.mark.parametrize(
    ("quoted", "labels"),
    [
        ("Normal: /usr/fonts/Mono.ttf:0", []),
        ("/usr/lib/a.py:3", ["/usr/lib/a.py:3"]),
        ("see ghost.py:3", ["ghost.py:3"]),
        ("src/a.c:6:2: warning", []),
        ("shop/tax.py:12: warning", ["shop/tax.py:12"]),
    ],
)
def test_a_path_from_elsewhere_in_a_quoted_line_is_no_citation(host, quoted, labels):
    references = Verifier(host.corpus, host.evidence).references(f"It logs `{quoted}`.")
    assert [cited.label for each in references for cited in each.citations] == labels


@pytest.mark.parametrize(
    ("cite", "written"),
    [
        ("shop/tax.py:12", " [shop/tax.py:12]"),
        ("shop/cart.py:1", " **(⚠ unsupported)**"),
        ("", " **(⚠ unsupported)**"),
    ],
)
async def test_general_knowledge_about_our_code_stands_only_with_lines_that_were_read(
    host, cite, written
):
    claim = "So `add_tax` rounds ties to even. [general knowledge]"
    reply = {"supported": [1], "claims": [{"id": 2, "status": "supported", "cite": cite}]}
    judgement, requests = await judged(host, f"{TAX}\n\n{claim}", lambda _: json.dumps(reply))
    assert marked(judgement) == f"{TAX}\n\n{claim}{written}"
    assert len(requests) == 1


async def test_a_caveat_that_reasons_are_inferred_may_cite_its_query(host):
    caveat = "These reasons are inferred from the code and its callers. [q3]"
    reply = '{"supported": [1], "no_fact": [2]}'
    judgement, _ = await judged(host, f"{TAX}\n\n{caveat}", lambda _: reply)
    assert [claim.status for claim in judgement.verdict.claims] == ["supported", "no_fact"]
