"""The commands that one question ran in the lab."""

from typing import Any

from sleuth.lab.protocol import Lab, LabError
from sleuth.query import plans
from sleuth.query.bounds import QueryError
from sleuth.query.rows import Run

_LAB_IS_OFF = (
    "The lab is off, so nothing was run. The user can make one with `sleuth lab setup`, "
    "and turn it on with --lab."
)


class Runs:
    """Numbered from `x1`. Specialists share them, as they share the container."""

    def __init__(self, lab: Lab | None) -> None:
        self.lab = lab
        self.last_number = 0
        """A later turn of a conversation sets this, so that no number has two meanings."""

    async def run(self, request: plans.RunCommand) -> Run:
        if self.lab is None:
            raise QueryError(_LAB_IS_OFF)
        try:
            ran = await self.lab.run(request.command, request.files, request.seconds)
        except LabError as error:
            raise QueryError(str(error)) from None
        self.last_number += 1
        return Run(
            id=f"x{self.last_number}",
            command=ran.command,
            exit_code=ran.exit_code,
            output=ran.output,
            files=ran.files,
            edited=ran.edited,
            notes=ran.notes,
        )


def run_fields(run: Run) -> dict[str, Any]:
    """A run as programs see it."""
    return {"id": run.id, "exit_code": run.exit_code, "output": run.output, "notes": [*run.notes]}
