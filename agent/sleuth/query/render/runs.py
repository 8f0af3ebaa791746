"""Writes the lab's runs to a budget."""

from collections.abc import Sequence

from sleuth.query.clipping import clip_middle
from sleuth.query.rows import Run

_LEAST_CHARS = 200
_REPEATED_ABOVE = 80


def run_texts(runs: Sequence[Run], room: int) -> dict[str, str]:
    """By id. Short outputs are whole, and the long ones share what they leave."""
    texts = {}
    room -= sum(len(run.heading()) for run in runs)
    for done, run in enumerate(sorted(runs, key=lambda run: len(run.output))):
        # The bar keeps what a command printed from passing for the host's own lines.
        output = run.output.rstrip("\n")
        share = max(_LEAST_CHARS, room // (len(runs) - done) - 2 * output.count("\n"))
        lines = [f"| {line}" for line in clip_middle(output, share).splitlines()]
        room -= sum(map(len, lines)) + len(lines)
        texts[run.id] = "\n".join([run.heading(), *lines])
    return texts


def without_outputs(printed: str, runs: Sequence[Run]) -> str:
    """A run is shown anyway, so a program that also prints its output need not pay twice."""
    for run in runs:
        if len(output := run.output.strip()) > _REPEATED_ABOVE:
            printed = printed.replace(output, f"[… the output of {run.id} …]")
    return printed
