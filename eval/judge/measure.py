"""How often the judge catches a planted fault, and how often it doubts a right answer.

    python eval/judge/measure.py [--model PROVIDER:NAME] [--out FILE]

The answers in `jinja2.jsonl` are model-labelled. Every cited line counts as shown, so wrong lines
have to be caught by the judging model and not by the check in code.
"""

import argparse
import asyncio
import json
from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel

from sleuth.evaluation.checkouts import find_code
from sleuth.evaluation.intervals import wilson
from sleuth.evaluation.questions import Origin
from sleuth.judge.judge import Judge
from sleuth.judge.verdict import Verdict
from sleuth.llm.providers import choose_model, open_model
from sleuth.query.corpus import Corpus
from sleuth.query.evidence import Evidence
from sleuth.settings import Settings, load_settings
from sleuth.workspace.workspace import Workspace

TOKENS = 20_000


class Case(BaseModel):
    question: str
    answer: str
    fault: str | None
    faulty_text: str | None

    def is_flagged(self, verdict: Verdict) -> bool:
        """A planted fault counts only if it is that very claim or name that the reader is shown."""
        wrong = self.faulty_text or ""
        failed = any(claim.failed and wrong in claim.text for claim in verdict.claims)
        return failed or any(not wrong or name in wrong for name in verdict.unknown_names)


async def judge_all(cases: list[Case], spec: str, settings: Settings) -> list[Verdict]:
    code = find_code(Origin(package="jinja2==3.1.6"), settings.home, None, None)
    model, slots = open_model(spec, settings), asyncio.Semaphore(8)
    with Workspace(code, settings).view() as view:
        corpus, evidence = Corpus(view.snapshot), Evidence()
        for path, file in corpus.files.items():
            evidence.lines[path].update(range(1, file.lines + 1))

        async def judge(case: Case) -> Verdict:
            async with slots:
                judging = Judge(model, case.question, corpus, evidence).judge(case.answer, TOKENS)
                return (await judging).verdict

        try:
            return await asyncio.gather(*map(judge, cases))
        finally:
            await model.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--out", type=Path, help="write each verdict here, as JSON Lines")
    args = parser.parse_args()
    settings = load_settings(model=args.model)
    spec = choose_model(settings) or parser.error("no model is set")
    lines = Path(__file__).with_name("jinja2.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [Case.model_validate_json(line) for line in lines]
    pairs = list(zip(cases, asyncio.run(judge_all(cases, spec, settings)), strict=True))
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
