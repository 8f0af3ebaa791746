"""What the judge says of an answer."""

from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

PASS_SCORE = 0.6
ABSTAIN_SCORE = 0.5

ClaimStatus = Literal["supported", "unsupported", "contradicted", "no_fact", "general", "unchecked"]


class Citation(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: Literal["lines", "query", "commit", "run"]
    verified: bool = False
    """The model was shown what it cites."""
    stale: bool = False
    """The cited lines changed while the question was being answered."""
    file: str | None = None
    start_line: int | None = None
    end_line: int | None = None
    cell: int | None = None
    page: int | None = None
    within: str | None = None
    """The function or class that holds the lines, which the lines alone may not tell."""
    query: str | None = None
    """The id of a query's receipt, as `q3`, or of a run in the lab, as `x1`."""
    sha: str | None = None
    text: str = ""
    """What was shown, kept so that a saved run can be checked after the code has moved on."""
    digest: str | None = None
    """A hash of the lines, where `text` alone could not show every later change to them."""

    @property
    def label(self) -> str:
        if self.kind == "lines":
            end = f"-{self.end_line}" if self.end_line != self.start_line else ""
            return f"{self.file}:{self.start_line}{end}"
        return self.query or f"commit:{self.sha}"

    @model_serializer(mode="wrap")
    def _without_other_kinds(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in serialize(self).items() if value is not None}


class Claim(BaseModel):
    model_config = ConfigDict(frozen=True)

    text: str
    citations: tuple[str, ...] = ()
    status: ClaimStatus
    reason: str = ""

    @property
    def failed(self) -> bool:
        return self.status in ("unsupported", "contradicted")


class Verdict(BaseModel):
    model_config = ConfigDict(frozen=True)

    valid: bool
    score: float = Field(ge=0, le=1)
    reason: str
    checked: bool = True
    """False when the judge abstained."""
    claims: tuple[Claim, ...] = ()
    unverified: tuple[str, ...] = ()
    unknown_names: tuple[str, ...] = ()
    """Code names in the answer that occur nowhere in the repository or the question."""

    @model_validator(mode="after")
    def _validity_is_earned(self) -> Self:
        """Saved verdicts may be valid with an unsupported claim, so only `decide` forbids that."""
        contradicted = any(claim.status == "contradicted" for claim in self.claims)
        faulty = contradicted or self.unverified or not self.checked or self.score < PASS_SCORE
        if self.valid and faulty:
            raise ValueError("this verdict cannot be valid")
        return self


def decide(claims: list[Claim], unverified: list[str], unknown_names: list[str]) -> Verdict:
    """Valid means that every claim holds. If none fails and one is unchecked, it abstains."""
    facts = [claim for claim in claims if claim.status not in ("no_fact", "general")]
    general = sum(claim.status == "general" for claim in claims)
    held = sum(claim.status == "supported" for claim in facts)
    unchecked = [claim for claim in facts if claim.status == "unchecked"]
    contradicted = sum(claim.status == "contradicted" for claim in facts)
    score = held / len(facts) if facts else 1.0
    fails = unverified or any(claim.failed for claim in facts)

    reasons = [f"{held} of {len(facts)} claims hold" if facts else "It asserts nothing to check"]
    if unchecked:
        reasons = reasons * (len(unchecked) < len(facts))
        reasons.append(f"{_count(len(unchecked), 'claim')} not checked ({unchecked[0].reason})")
    if contradicted:
        reasons.append(f"{_count(contradicted, 'claim')} contradicted by the code")
    if unverified:
        reasons.append(f"{_count(len(unverified), 'citation')} unverified")
    if general:
        reasons.append(f"{_count(general, 'statement')} of general knowledge, counted apart")
    abstains = bool(unchecked) and not fails
    return Verdict(
        valid=not fails and not unchecked,
        score=ABSTAIN_SCORE if abstains else score,
        reason="; ".join(reasons) + ".",
        checked=not abstains,
        claims=tuple(claims),
        unverified=tuple(unverified),
        unknown_names=tuple(unknown_names),
    )


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
