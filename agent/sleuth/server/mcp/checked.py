"""What the `check` tool returns."""

from pydantic import BaseModel, Field

from sleuth.server.mcp.results import Result, Ruling


class CheckedClaim(BaseModel):
    number: int
    text: str
    status: str
    reason: str
    citations: list[str]


class Checked(Result):
    verdict: Ruling
    claims: list[CheckedClaim] = Field(description="Those that did not hold or were not checked.")
    evidence: dict[str, str] = Field(description="The lines of their citations.")

    def body(self) -> list[str]:
        lines = [str(self.verdict)]
        for claim in self.claims:
            lines += [f"\n{claim.number}. {claim.status}: {claim.text}"]
            lines += [claim.reason] if claim.reason else []
            lines += [f"Evidence: {', '.join(claim.citations) or 'none was found'}"]
        return lines + [f"\n# {label}\n{text}" for label, text in self.evidence.items()]
