"""`check`, on texts that Sleuth did not write."""

import json

import pytest
from typer.testing import CliRunner

from sleuth import Sleuth
from sleuth.cli.main import app
from sleuth.errors import UsageError
from sleuth.server.mcp.checking import checked
from tests.query.helpers import write
from tests.scripted import Script, rulings

RIGHT = """# Tax

`add_tax` rounds to cents [shop/tax.py:11-12]. See [the cart](../shop/cart.py).

In `shop/tax.py`:

```python
def add_tax(amount, country):  # the whole of it
    return round(amount * (1 + rate(country)), 2)
```

Use it so:

```python
price = add_tax(100, "FR")
```
"""
WRONG = {
    "It is in shop/vat.py.": "shop/vat.py",
    "It is under `shop/old/`.": "shop/old/",
    "See [the guide](docs/gone.md).": "docs/gone.md",
    "It rounds (shop/tax.py, lines 40-50).": "The file has 12 lines",
    "`add_tax` rounds [shop/tax.py:3].": "is at shop/tax.py:11",
    "Call `add_duty()` first.": "add_duty",
    "Pass `--no-duty`.": "--no-duty",
    "Send POST /api/duties.": "/api/duties",
    "So:\n\n```python\ndef add_tax(amount, region):\n```": "region",
}


def test_with_no_model_each_wrong_reference_fails_on_its_line(repo):
    write(repo, {"docs/tax.md": (text := "\n\n".join([RIGHT.strip(), *WRONG]))})
    report = Sleuth(repo).check("\ufeff" + text.replace("\n", "\r\n"))
    pairs = zip(report.lines, report.verdict.claims, strict=True)
    failed = [(text.split("\n")[line - 1], claim.reason) for line, claim in pairs if claim.failed]
    assert [line for line, _ in failed] == [wrong.split("\n")[0] for wrong in WRONG]
    assert all(cause in reason for (_, reason), cause in zip(failed, WRONG.values(), strict=True))
    assert report.failed


def test_the_command_passes_right_references_without_calling_the_text_valid(repo):
    write(repo, {"docs/tax.md": RIGHT})
    arguments = ["check", "--repo", str(repo), "--json"]
    done = CliRunner().invoke(app, [*arguments, str(repo / "docs/tax.md")])
    report = json.loads(done.stdout)
    assert (done.exit_code, report["verdict"]["valid"]) == (0, False)
    assert [cited["file"] for cited in report["citations"]] == ["shop/tax.py"]
    assert "only files, lines" in report["notes"][-1]
    done = CliRunner().invoke(app, [*arguments[:-1], "-"], input="\nCall `add_duty()`.")
    assert (done.exit_code, done.stdout.split(": ")[0]) == (1, "stdin:2")


def test_a_model_reads_the_code_behind_uncited_claims_and_never_the_text_itself(scripted, repo):
    text = "The tax rate of an unknown country is zero.\n\nThe German tax rate is 25%."
    write(repo, {"docs/rates.md": text})
    script = Script(
        judge=lambda r: rulings(r, lambda c: "contradicted" if "%" in c else "supported")
    )
    report = scripted(script).check(text)
    (request,) = script.judge_requests
    assert "RATES.get(country, 0.0)" in request
    assert "docs/rates.md" not in request
    assert [claim.status for claim in report.verdict.claims] == ["supported", "contradicted"]
    assert report.verdict.claims[0].citations[0].startswith("shop/tax.py")
    assert report.failed


def test_a_model_that_gives_no_ruling_fails_the_check(scripted):
    report = scripted(Script(judge=lambda _: "")).check("Tax is rounded.")
    assert (report.verdict.checked, report.failed) == (False, True)


def test_an_editor_gets_each_claim_with_its_evidence_and_failures_first(repo):
    result = checked(Sleuth(repo).check("`add_tax` rounds. Call `add_duty()`.", evidence=True))
    assert [claim.status for claim in result.claims] == ["unsupported", "unchecked"]
    assert "return round(" in result.evidence[result.claims[1].citations[0]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [(" \n", "empty"), ("a\0b", "binary"), ("a" * 100_001, "100,000"), ("It is. " * 501, "500")],
    ids=["empty", "binary", "long", "many"],
)
def test_text_that_cannot_be_checked_gets_one_line(repo, text, cause):
    with pytest.raises(UsageError, match=cause):
        Sleuth(repo).check(text)
