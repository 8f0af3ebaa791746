"""What the tools return. A client may show its model only the text or only the fields, so each
says everything."""

from typing import Literal

from pydantic import BaseModel, Field


class Result(BaseModel):
    notes: list[str] = Field(
        default=[], description="What was cut, skipped or guessed, and what to do."
    )

    def body(self) -> list[str]:
        raise NotImplementedError

    def as_text(self) -> str:
        return "\n".join([*self.body(), *(f"Note: {note}" for note in self.notes)])


class Hit(BaseModel):
    file: str
    start_line: int
    end_line: int
    kind: str
    name: str
    signature: str
    summary: str
    score: float


class Hits(Result):
    hits: list[Hit]
    total: int = Field(description="How many hits there were before any cut.")
    regime: str

    def body(self) -> list[str]:
        lines = [
            f"{self.total} hit{'s' if self.total != 1 else ''}, best first ({self.regime} search)."
        ]
        for hit in self.hits:
            lines.append(f"{hit.file}:{hit.start_line}-{hit.end_line} {hit.kind} {hit.name}")
            lines += [f"  {line}" for line in (hit.signature, hit.summary) if line]
        return lines


class Lines(Result):
    file: str
    start_line: int
    end_line: int
    total_lines: int
    text: str = Field(description="Each line follows its number and a tab.")

    def body(self) -> list[str]:
        return [f"{self.file}:{self.start_line}-{self.end_line} of {self.total_lines}", self.text]


class Output(Result):
    output: str
    sandbox: str

    def body(self) -> list[str]:
        return [self.output] if self.output else []


class Ruling(BaseModel):
    valid: bool
    checked: bool = Field(description="False if the judge abstained.")
    score: float
    reason: str

    def __str__(self) -> str:
        if not self.checked:
            return f"Verdict: NOT CHECKED. {self.reason}"
        word = "valid" if self.valid else "NOT VALID"
        return f"Verdict: {word}, score {self.score:.2f}. {self.reason}"


class Ask(BaseModel):
    question: str
    options: list[str]


class Answer(Result):
    status: Literal["answered", "evidence", "running", "waiting"]
    ask: Ask | None = None
    verdict: Ruling | None = None
    partial: bool = False
    unverified: list[str] = Field(
        default=[], description="Citations of what the model was never shown."
    )
    stale: list[str] = Field(default=[], description="Citations whose lines have changed since.")
    failed_claims: list[str] = []
    unknown_names: list[str] = Field(
        default=[], description="Names that occur nowhere in the code."
    )
    answer: str | None = None
    evidence: str | None = None
    sources: list[str] = Field(default=[], description="The verified citations.")
    run_id: str
    conversation_id: str | None = None

    def body(self) -> list[str]:
        """The verdict comes first, where a client's own cut cannot take it."""
        lines = [str(self.verdict)] if self.verdict else []
        if self.partial:
            lines.append("This answer is partial.")
        lines += _listed("Unverified citations, which the model was never shown", self.unverified)
        lines += _listed("Stale citations, whose lines have changed since", self.stale)
        lines += _listed("Claims that failed", self.failed_claims)
        lines += _listed("Names that occur nowhere in the code", self.unknown_names)
        if self.ask:
            lines += [f"A question for the user: {self.ask.question}"]
            lines += [f"{number}. {option}" for number, option in enumerate(self.ask.options, 1)]
        if self.answer is not None:
            lines += [f"\n{self.answer}\n"]
        if self.evidence is not None:
            lines += [f"Evidence, not an answer:\n{self.evidence}\n"]
        lines += _listed("Sources", self.sources)
        if self.conversation_id:
            lines.append(f"conversation_id: {self.conversation_id}")
        return [*lines, f"run_id: {self.run_id}"]


class Changed(Result):
    done: str

    def body(self) -> list[str]:
        return [self.done]


class Lesson(BaseModel):
    run_id: str
    question: str
    programs: list[str]
    score: float
    good: bool


class Learned(Result):
    examples: list[Lesson]
    total: int

    def body(self) -> list[str]:
        lines = [f"{self.total} example{'s' if self.total != 1 else ''}."]
        for one in self.examples:
            about = f"run {one.run_id}, score {one.score:.2f}{', marked good' * one.good}"
            lines += [f"\n{one.question} ({about})", *one.programs]
        return lines


def _listed(heading: str, items: list[str]) -> list[str]:
    return [f"{heading}:", *(f"- {item}" for item in items)] if items else []
