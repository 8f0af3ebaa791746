"""The research's own request, on which a judge can build where the provider has it cached."""

from dataclasses import dataclass

from sleuth.judge.finder import lines_of
from sleuth.judge.verdict import Citation
from sleuth.llm.protocol import Message, Request
from sleuth.query.evidence import Evidence

_HANDOVER = Message("assistant", "The research is over.")
"""It stands in for the answer, which the judge is not to read as words of its own."""


@dataclass(frozen=True, slots=True)
class Transcript:
    system: str
    messages: tuple[Message, ...]
    """Up to the one that the answer replied to."""
    shown: Evidence
    """The lines, receipts and runs that those messages hold."""

    def holds(self, cited: Citation) -> bool:
        if seen := self.shown.receipts.get(cited.label):  # a cut one needs its warning
            return not (seen.printed_from_cut or seen.receipt.cut)
        if not cited.file:
            return cited.label in self.shown.runs
        lines = {number for _, number in lines_of(cited)}
        return bool(lines) and lines <= self.shown.lines.get(cited.file, set())

    def followed_by(self, request: Request) -> Request:
        """A cache serves only a request that begins alike, so the judge's rules come last."""
        content = f"{request.system}\n\n{request.messages[0].content}"
        messages = (*self.messages, _HANDOVER, Message("user", content))
        return Request(self.system, messages, request.max_tokens, cache=False)
