"""`check_text`: the judge's verdict on a text that Sleuth did not write."""

from sleuth.errors import FieldError
from sleuth.index.refresh import Progress, no_progress
from sleuth.judge.review import CheckReport, Compute, Review
from sleuth.judge.statements import has_more_statements
from sleuth.query.corpus import Corpus
from sleuth.runs.services import Services
from sleuth.threads import in_thread
from sleuth.workspace.workspace import View, Workspace

MAX_TEXT_CHARS = 100_000
MAX_CLAIMS = 500


async def check_text(
    text: str,
    workspace: Workspace,
    services: Services,
    *,
    file: str | None = None,
    use_model: bool = True,
    evidence: bool = False,
    progress: Progress = no_progress,
    compute: Compute = in_thread,
) -> CheckReport:
    """It saves nothing. `file` is the text's own, which is then no evidence for it.

    A server passes `compute`, to charge the work to a tenant.
    """
    text = usable_text(text)
    if await compute(lambda: has_more_statements(text, MAX_CLAIMS)):
        raise FieldError("text", f"The text has over {MAX_CLAIMS} statements. Split it.")
    models = await services.models() if use_model else None
    if models:
        await services.check_tokens()

    async def read(view: View) -> CheckReport:
        path = await in_thread(workspace.index_path, file) if file else None
        review = await compute(lambda: Review(text, Corpus(view.snapshot), path))
        progress("checking", 0, 0)
        judge = models[1] if models else None
        report = await review.run(judge, services.settings.max_tokens, compute, evidence=evidence)
        report.notes[:0] = view.notes
        return report

    return await workspace.read_async(read, progress)


def usable_text(text: str) -> str:
    """With its lines numbered as they were."""
    if len(text) > MAX_TEXT_CHARS:
        raise FieldError("text", f"The text has over {MAX_TEXT_CHARS:,} characters. Split it.")
    if "\0" in text:
        raise FieldError("text", "The text is binary. Give prose or Markdown.")
    text = text.encode(errors="replace").decode().removeprefix("\ufeff")
    if not text.strip():
        raise FieldError("text", "The text is empty. Give one to check.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
