"""The `mark` and `examples` tools."""

from sleuth.server.mcp.budget import fitted
from sleuth.server.mcp.results import Changed, Learned, Lesson
from sleuth.server.runtime import Runtime
from sleuth.state.examples import Examples
from sleuth.state.runs import Mark


async def mark(runtime: Runtime, run_id: str, given: Mark | None) -> Changed:
    await runtime.mark(run_id, given)
    return Changed(done=f"Run {run_id} is {f'marked {given}' if given else 'not marked'}.")


async def examples(runtime: Runtime, repo: str | None, *, clear: bool) -> Learned:
    notes = [f"Removed {await runtime.examples(repo, Examples.clear)}."] if clear else []
    found = [
        Lesson.model_validate(one, from_attributes=True)
        for one in await runtime.examples(repo, Examples.list)
    ]

    def first(count: int) -> Learned:
        cut = [f"These are the first {count}. `sleuth examples list` shows all."]
        return Learned(
            examples=found[:count], total=len(found), notes=notes + cut * (count < len(found))
        )

    return fitted(first, len(found))
