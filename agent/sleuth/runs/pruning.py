"""Housekeeping: frees caches, and deletes what users keep only when it is given an age."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

from pydantic import BaseModel, Field

from sleuth.errors import FieldError
from sleuth.settings import Settings
from sleuth.state.database import open_state
from sleuth.state.pruning import prune_records
from sleuth.workspace.pruning import CachePruner, Freed

UNUSED_DAYS = 30
MAX_DAYS = 36_500


class Pruned(BaseModel):
    dry_run: bool = Field(description="Nothing was removed; the rest is what would be.")
    caches: list[Freed] = []
    bytes: int = Field(default=0, description="Of the caches.")
    runs: int = 0
    conversations: int = 0
    notes: list[str] = Field(default=[], description="What had to be left, and why.")


def prune(
    settings: Settings,
    *,
    older_than: int | None = None,
    unused: int | None = UNUSED_DAYS,
    dry_run: bool = False,
) -> Pruned:
    """Both ages are in days, and None leaves that kind alone. This blocks.

    `older_than` is for the runs and conversations of the settings' tenant. `unused` is for the
    caches, which all tenants share.
    """
    for name, days, least in (("older_than", older_than, 1), ("unused", unused, 0)):
        if days is not None and not least <= days <= MAX_DAYS:
            raise FieldError(name, f"Give {name} as {least} to {MAX_DAYS:,} days.")
    pruned = Pruned(dry_run=dry_run)
    if unused is not None:  # first, as deleting rows takes room that a full disk may not have
        pruner = CachePruner(settings.home, unused, dry_run=dry_run)
        pruner.run()
        pruned.caches, pruned.notes = pruner.freed, pruner.notes
        pruned.bytes = sum(each.bytes for each in pruner.freed)
    if older_than is not None:
        before = datetime.now(UTC) - timedelta(days=older_than)
        with closing(open_state(settings)) as database:
            counts = prune_records(database, settings.tenant, before, dry_run=dry_run)
        pruned.runs, pruned.conversations = counts
    return pruned
