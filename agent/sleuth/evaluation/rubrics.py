"""A rubric: the points that an answer should make, and the mistakes that it should not."""

import json
import re
from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, Field, ValidationError

MAX_POINTS = 100
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")


class Point(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, extra="forbid")

    text: str = Field(min_length=1, max_length=2_000)
    weight: float = Field(default=1, allow_inf_nan=False)
    """Below zero, the point describes a mistake, and is earned by not making it."""


class GradedPoint(Point):
    present: bool
    reason: str = ""

    @property
    def earned(self) -> bool:
        return self.present == (self.weight > 0)


def share_earned(points: Sequence[GradedPoint]) -> float:
    return sum(abs(p.weight) for p in points if p.earned) / sum(abs(p.weight) for p in points)


def read_rubric(cell: object) -> tuple[Point, ...]:
    """From a list, that list as JSON text, or one point a line. Raises `ValueError`."""
    if isinstance(cell, str) and re.match(r"""\s*\[\s*["{\]]""", cell):
        cell = json.loads(cell)
    if isinstance(cell, str):
        lines = (_BULLET.sub("", line).strip() for line in cell.splitlines())
        cell = [line for line in lines if line.lower() not in ("", "n/a", "nan", "-")]
    if cell is None:
        return ()
    if not isinstance(cell, list) or len(cell) > MAX_POINTS:
        raise ValueError(f"A rubric is a list of at most {MAX_POINTS} points.")
    return tuple(_point(item, number) for number, item in enumerate(cell, 1))


def _point(item: object, number: int) -> Point:
    try:
        point = Point.model_validate({"text": item} if isinstance(item, str) else item)
        if point.weight:
            return point
    except ValidationError:
        pass
    raise ValueError(
        f"Point {number} of the rubric must be text of at most 2,000 characters, or like "
        '{"text": "…", "weight": 2} with a weight other than 0.'
    )
