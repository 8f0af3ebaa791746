"""Learned examples: the programs of earlier runs, each with its question. No answer is here."""

import builtins
import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from sleuth.state import schema
from sleuth.state.protocol import Transactions

MAX_EXAMPLES = 200
"""For each repository. The oldest go first, and those marked good last."""

_COLUMN, _RUN = schema.examples.c, schema.runs.c
_GOOD = sa.func.coalesce(_RUN.mark, "") == "good"
_OWN = (_COLUMN.tenant == sa.bindparam("tenant")) & (
    _COLUMN.repository == sa.bindparam("repository")
)
_LISTED = (
    sa.select(schema.examples, _GOOD.label("good"))
    .select_from(schema.examples.join(schema.runs))
    .where(_OWN)
    .order_by(_GOOD.desc(), _COLUMN.learned_at.desc(), _COLUMN.run_id)
)
_IDS = _LISTED.with_only_columns(_COLUMN.run_id).correlate(None)
_REPEATED = (_COLUMN.run_id == sa.bindparam("run_id")) | (
    (_COLUMN.question == sa.bindparam("question")) & ~_GOOD
)
_MARK = sa.select(_RUN.mark).filter_by(tenant=sa.bindparam("tenant"), id=sa.bindparam("run_id"))
_INSERT = schema.examples.insert()
_CLEAR = schema.examples.delete().where(_OWN)
_REMOVE_REPEATED = _CLEAR.where(_COLUMN.run_id.in_(_IDS.where(_REPEATED)))
_REMOVE_SURPLUS = _CLEAR.where(_COLUMN.run_id.in_(_IDS.offset(sa.bindparam("kept"))))


def examples_lock(tenant: str) -> str:
    """Keeping an example takes turns with marking and deleting its run."""
    return f"examples {tenant}"


@dataclass(frozen=True, slots=True)
class LearnedExample:
    run_id: str
    question: str
    programs: list[str]
    score: float
    """The judge's, for the answer that they led to."""
    good: bool
    """Its run is marked good."""
    learned_at: datetime


class Examples:
    """Those of one tenant about one repository. Safe to share between threads."""

    def __init__(self, database: Transactions, tenant: str, repository: str) -> None:
        self._database = database
        self._key = {"tenant": tenant, "repository": repository}

    def keep(self, run_id: str, question: str, programs: Sequence[str], score: float) -> None:
        """It replaces those of the same question that are not marked good."""
        row = {"run_id": run_id, "question": question, "programs": json.dumps(programs)}
        row |= self._key
        with self._database.writing(examples_lock(self._key["tenant"])) as connection:
            if connection.execute(_MARK, row).first() in (None, ("bad",)):
                return  # it was deleted or marked while it ran
            connection.execute(_REMOVE_REPEATED, row)
            connection.execute(_INSERT, {**row, "score": score, "learned_at": datetime.now(UTC)})
            connection.execute(_REMOVE_SURPLUS, {**self._key, "kept": MAX_EXAMPLES})

    def list(self) -> builtins.list[LearnedExample]:
        """Those marked good first, then the newest."""
        with self._database.reading() as connection:
            try:
                return [
                    LearnedExample(
                        r.run_id, r.question, json.loads(r.programs), r.score, r.good, r.learned_at
                    )
                    for r in connection.execute(_LISTED, self._key)
                ]
            except ValueError:
                raise self._database.damaged("an example is unreadable") from None

    def clear(self) -> int:
        """How many there were. Their runs stay."""
        with self._database.writing() as connection:
            return connection.execute(_CLEAR, self._key).rowcount
