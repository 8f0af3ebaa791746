"""The `check` tool. With no model, the editor's own model weighs the evidence that it gives."""

from sleuth.judge.review import CheckReport
from sleuth.judge.verdict import Claim
from sleuth.query.clipping import clip
from sleuth.runs.check import check_text, usable_text
from sleuth.server.mcp.budget import fitted, some
from sleuth.server.mcp.call import Call
from sleuth.server.mcp.checked import Checked, CheckedClaim
from sleuth.server.mcp.lookups import indexed, indexing
from sleuth.server.mcp.results import Ruling
from sleuth.server.runtime import Runtime

_SOURCES_A_CLAIM = 3
_SOURCE_CHARS = 2_000
_WEIGH = "Weigh each unchecked claim against its evidence yourself, and `read` more where in doubt."


async def check(
    runtime: Runtime, call: Call, repo: str | None, text: str, file: str | None, use_model: bool
) -> Checked:
    usable_text(text)
    await runtime.services.count_request()
    workspace = await indexed(runtime, call, repo)
    checking = check_text(
        text,
        workspace,
        runtime.services,
        file=file,
        use_model=use_model,
        evidence=True,
        compute=runtime.compute,
    )
    advice = "The check was stopped. Check less text at once, or pass use_model=false."
    return checked(await call.attend(checking, lambda: indexing(workspace) or "Checking", advice))


def checked(report: CheckReport) -> Checked:
    """Failures come first, where a cut cannot take them."""
    verdict = report.verdict
    numbered = list(enumerate(verdict.claims, 1))
    listed = [pair for pair in numbered if pair[1].failed]
    listed += [pair for pair in numbered if pair[1].status == "unchecked"]
    texts = {cited.label: clip(cited.text, _SOURCE_CHARS) for cited in report.citations}
    ruling = Ruling.model_validate(verdict, from_attributes=True)
    ruling.reason = clip(ruling.reason, 500)

    def first(count: int) -> Checked:
        claims = [_described(*pair) for pair in listed[:count]]
        notes = some(report.notes) + ([] if report.model else [_WEIGH])
        if count < len(listed):
            line = report.lines[listed[count][0] - 1]
            notes.append(
                f"Cut after {count} of {len(listed)} claims. "
                f"For the rest, call again with the text from its line {line} on."
            )
        cited = (label for claim in claims for label in claim.citations)
        evidence = {label: texts[label] for label in cited if texts.get(label)}
        return Checked(verdict=ruling, claims=claims, evidence=evidence, notes=notes)

    return fitted(first, len(listed))


def _described(number: int, claim: Claim) -> CheckedClaim:
    return CheckedClaim(
        number=number,
        text=clip(claim.text, 600),
        status=claim.status,
        reason=clip(claim.reason, 400) if claim.failed else "",
        citations=[clip(label, 300) for label in claim.citations[:_SOURCES_A_CLAIM]],
    )
