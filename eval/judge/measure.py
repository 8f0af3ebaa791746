"""How often the judge catches a planted fault, and how often it doubts a right answer.

    python eval/judge/measure.py [CASES.jsonl] [--model PROVIDER:NAME] [--out FILE]

A case is a row of `answer.py`'s output, whose `answer` has been given a fault that `fault` names
and `faulty_text` quotes. Without a file, it judges the short, model-labelled answers in
`jinja2.jsonl`. Every cited line counts as shown, so wrong lines have to be caught by the judging
model and not by the check in code. A case with a `transcript` is judged on that, as its answer was.
"""

import argparse
import asyncio
import json
from collections import defaultdict
from contextlib import aclosing
from pathlib import Path

from pydantic import BaseModel

from sleuth.evaluation.checkouts import find_code
from sleuth.evaluation.intervals import wilson
from sleuth.evaluation.questions import Origin
from sleuth.judge.citations import Verifier
from sleuth.judge.finder import lines_of
from sleuth.judge.judge import Judge
from sleuth.judge.transcript import Transcript
from sleuth.judge.verdict import Citation, Verdict
from sleuth.llm.protocol import Message, Model
from sleuth.query.corpus import Corpus
from sleuth.query.evidence import Evidence, SeenReceipt
from sleuth.query.rows import Receipt, Run
from sleuth.research.marking import unmarked
from sleuth.runs.services import Services
from sleuth.settings import Settings, load_settings
from sleuth.workspace.workspace import View, Workspace

TOKENS = 80_000


class SavedReceipt(Receipt):
    """Its `plan` holds the whole text that was saved with the citation."""

    def __str__(self) -> str:
        return self.plan


class SavedRun(Run):
    """Its `output` holds the whole text that was saved with the citation."""

    def account(self) -> str:
        return self.output


class Case(BaseModel):
    question: str
    answer: str
    fault: str | None = None
    faulty_text: str | None = None
    repository: str | None = None
    citations: list[Citation] = []
    transcript: list[str] = []
    """The research's system prompt, and then its messages."""

    def evidence(self, corpus: Corpus) -> Evidence:
        evidence = Evidence()
        for reference in Verifier(corpus, None).references(self.answer):
            for file, line in (line for cited in reference.citations for line in lines_of(cited)):
                evidence.lines[file].add(line)
        for cited in self.citations:
            if cited.verified and cited.kind == "run":
                evidence.runs[cited.label] = SavedRun(cited.label, "", 0, cited.text)
            elif cited.verified and cited.query:
                receipt = SavedReceipt(cited.query, cited.text, "", 0, [])
                evidence.receipts[cited.query] = SeenReceipt(receipt)
            elif cited.verified and cited.sha:
                evidence.commits[cited.sha] = cited.text
        return evidence

    def research(self, evidence: Evidence) -> Transcript | None:
        """What a repair looked up later is not in it, and goes to the judge as a source."""
        if not self.transcript:
            return None
        system, *texts = self.transcript
        whole = "\n".join(texts)
        shown = Evidence(runs={id: run for id, run in evidence.runs.items() if f"[{id}] " in whole})
        for cited in self.citations:
            if cited.file and all(line in whole for line in cited.text.split("\n")):
                shown.lines[cited.file].update(number for _, number in lines_of(cited))
        messages = (Message("assistant" if n % 2 else "user", t) for n, t in enumerate(texts))
        return Transcript(system, tuple(messages), shown)

    def is_flagged(self, verdict: Verdict) -> bool:
        """A planted fault counts only if that very claim is marked, and the answer is not valid."""
        wrong = self.faulty_text or ""
        return not verdict.valid and any(c.failed and wrong in c.text for c in verdict.claims)


async def judge(case: Case, model: Model, settings: Settings) -> Verdict:
    async def read(view: View) -> Verdict:
        corpus = Corpus(view.snapshot)
        evidence = case.evidence(corpus)
        judging = Judge(model, case.question, corpus, evidence)
        return (await judging.judge(unmarked(case.answer), TOKENS, case.research(evidence))).verdict

    code = case.repository or find_code(Origin(package="jinja2==3.1.6"), settings.home, None, None)
    return await Workspace(code, settings).read_async(read)


async def judge_all(cases: list[Case], settings: Settings) -> list[Verdict]:
    slots = asyncio.Semaphore(12)

    async def in_turn(case: Case, model: Model) -> Verdict:
        async with slots:
            return await judge(case, model, settings)

    async with aclosing(Services(settings)) as services:
        if (models := await services.models()) is None:
            raise SystemExit("No model is set.")
        return await asyncio.gather(*(in_turn(case, models[1]) for case in cases))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = Path(__file__).with_name("jinja2.jsonl")
    parser.add_argument("cases", type=Path, nargs="?", default=usual)
    parser.add_argument("--model")
    parser.add_argument("--out", type=Path, help="write each verdict here, as JSON Lines")
    args = parser.parse_args()
    lines = args.cases.read_text(encoding="utf-8").splitlines()
    cases = [Case.model_validate_json(line) for line in lines]
    verdicts = asyncio.run(judge_all(cases, load_settings(model=args.model)))
    pairs = list(zip(cases, verdicts, strict=True))
    if args.out:
        rows = (case.model_dump() | verdict.model_dump(mode="json") for case, verdict in pairs)
        args.out.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")

    groups = defaultdict(list)
    for case, verdict in pairs:
        for name in ("any fault", case.fault) if case.fault else ("no fault",):
            groups[name].append((case, verdict))
    for name, group in sorted(groups.items()):
        flagged = wilson([case.is_flagged(verdict) for case, verdict in group])
        print(
            f"{name:20}{flagged.mean:5.0%} of {flagged.n} flagged "
            f"[{flagged.low:.0%}, {flagged.high:.0%}]; "
            f"{sum(v.checked and not v.valid for _, v in group)} not valid, "
            f"{sum(not v.checked for _, v in group)} not checked"
        )


if __name__ == "__main__":
    main()
