"""How far a repository's index and vectors are, as a server tells its clients."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel


class VectorState(BaseModel):
    status: Literal["off", "waiting", "embedding", "ready", "failed"]
    done: int = 0
    total: int = 0
    error: str | None = None

    @classmethod
    def after(cls, error: str | None) -> Self:
        """A pass of embedding that ended in this way."""
        return cls(status="failed" if error else "ready", error=error)


class IndexState(BaseModel):
    status: Literal["indexing", "ready", "failed"] = "indexing"
    stage: str | None = None
    done: int = 0
    total: int = 0
    """Of the stage; 0 is unknown."""
    files: int = 0
    scopes: int = 0
    edges: int = 0
    checked_at: datetime | None = None
    """When the index was last compared with the folder."""
    watched: bool = False
    error: str | None = None
    notes: list[str] = []


class RepositoryState(BaseModel):
    name: str
    index: IndexState
    vectors: VectorState
