"""What a request reads: a repository, perhaps at a revision, perhaps with others beside it."""

from collections.abc import Sequence

from sleuth.errors import FieldError, NotFound
from sleuth.server.repositories import HostedWorkspace
from sleuth.server.runtime import Runtime


async def reading(
    runtime: Runtime, workspace: HostedWorkspace, rev: str | None, names: Sequence[str] | None
) -> HostedWorkspace:
    """The others are named as the tenant's repositories are. A path or a URL is never opened."""
    if not (rev or names):
        return workspace
    try:
        others = [runtime.repositories.get(name) for name in names or () if name.strip()]
    except FieldError as error:
        raise NotFound("with", str(error)) from None
    return await runtime.read(lambda: workspace.reading(rev or None, others))
