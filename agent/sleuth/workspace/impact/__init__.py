"""What a change touches, breaks and bears on, and which tests to run. It needs no model."""

from pathlib import Path

from sleuth.errors import FieldError
from sleuth.index.refresh import Progress, no_progress
from sleuth.workspace.change import MAX_DIFF_BYTES, ChangeReader
from sleuth.workspace.impact.analysis import analyse
from sleuth.workspace.impact.report import Impact
from sleuth.workspace.workspace import View, Workspace

__all__ = ["Impact", "impact"]


def impact(
    workspace: Workspace,
    rev: str | None = None,
    *,
    diff: str | None = None,
    coverage: str | Path | None = None,
    exhaustive: bool = False,
    progress: Progress = no_progress,
) -> Impact:
    """Of a commit or a range, of a diff, or by default of the uncommitted work.

    Unless it is `exhaustive`, a walk through much of a large repository stops, with a note.
    """
    if rev is not None and diff is not None:
        raise FieldError("diff", "Give a revision or a diff, not both.")
    if diff is not None and len(diff) > MAX_DIFF_BYTES:
        raise FieldError("diff", f"The diff is over {MAX_DIFF_BYTES / 1e6:g} MB. Name its commits.")
    if diff is not None and workspace.rev:
        raise FieldError("rev", "A diff is compared with the working tree. Name no revision.")
    measured = None if coverage is None else Path(coverage)
    reader = ChangeReader(workspace.checkout(), workspace.settings, progress)
    if (rev := workspace.rev if rev is None else rev) is not None:
        with reader.committed(rev) as change:
            return analyse(change, measured, exhaustive=exhaustive)

    def read(view: View) -> Impact:
        if diff is None:
            found = analyse(reader.uncommitted(view.snapshot), measured, exhaustive=exhaustive)
        else:
            with reader.patched(diff, view.snapshot) as change:
                found = analyse(change, measured, exhaustive=exhaustive)
        found.notes += view.notes
        return found

    return workspace.read(read, progress)
