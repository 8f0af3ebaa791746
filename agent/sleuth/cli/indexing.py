"""What `sleuth index` does. It is apart from its options, so that it can run without Typer."""

from sleuth.cli.progress import progress_bar
from sleuth.cli.terminal import out, out_json, say_all
from sleuth.client import Sleuth

_LISTED_SKIPS = 40


def run_index(
    repo: str | None,
    *,
    rev: str | None = None,
    embed: bool = False,
    include: list[str] | None = None,
    exclude: list[str] | None = None,
    as_json: bool = False,
) -> None:
    sleuth = Sleuth(repo, rev=rev, include=include, exclude=exclude)
    with progress_bar() as progress:
        report = sleuth.index(embed=embed, progress=progress)
    say_all(report.notes)
    if as_json:
        counts = {name: getattr(report, name) for name in ("files", "scopes", "edges", "parsed")}
        skipped = [{"file": skip.file, "reason": skip.reason} for skip in report.skipped]
        out_json({**counts, "skipped": skipped, "notes": report.notes})
        return
    out(
        f"{report.files:,} files, {report.scopes:,} scopes, {report.edges:,} edges "
        f"({report.parsed:,} parsed now, {len(report.skipped):,} skipped)"
    )
    for skip in report.skipped[:_LISTED_SKIPS]:
        out(f"  skipped {skip.file}: {skip.reason}")
    if (more := len(report.skipped) - _LISTED_SKIPS) > 0:
        out(f"  and {more:,} more; --json lists them all")
