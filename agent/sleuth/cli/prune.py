"""`sleuth prune`."""

from typing import Annotated

from typer import Option

from sleuth.cli.options import Json
from sleuth.cli.terminal import out, out_json, say
from sleuth.settings import load_settings


def prune(
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would go.")] = False,
    unused: Annotated[
        int, Option(min=0, metavar="DAYS", help="Free caches unused for so long. 0 frees all.")
    ] = 30,
    older_than: Annotated[
        int | None,
        Option(min=1, metavar="DAYS", help="Also delete runs and conversations this old."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Free caches that are of no more use. Runs and conversations go only with --older-than."""
    from rich.filesize import decimal

    from sleuth.runs import pruning

    settings = load_settings()
    pruned = pruning.prune(settings, older_than=older_than, unused=unused, dry_run=dry_run)
    if as_json:
        out_json(pruned.model_dump())
        return
    for cache in pruned.caches:
        out(f"{decimal(cache.bytes):>10}  {cache.kind:8}{cache.name} ({cache.reason})")
    freed, deleted = ("Would free", "Would delete") if dry_run else ("Freed", "Deleted")
    out(f"{freed} {decimal(pruned.bytes)} of caches.")
    if older_than:
        counts = f"runs: {pruned.runs:,}, conversations: {pruned.conversations:,}"
        out(
            f"{deleted} what {settings.tenant!r} last used over {older_than:,} days ago ({counts})."
        )
    for note in pruned.notes:
        say(note)
