"""The trees that one question has opened, each under its label."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from msgspec import structs

from sleuth.errors import SleuthError
from sleuth.graph import Edge
from sleuth.query.bounds import Deadline, QueryError
from sleuth.query.combined import CombinedSnapshot, labelled, split_label
from sleuth.query.joins import cross_edges
from sleuth.query.trees import Surroundings, Tree
from sleuth.store.protocol import Snapshot

ATTACHMENT = "attachment"
"""The label of the texts that came with the question."""
MAX_TREES = 20

Labels = tuple[str, ...]


class OpenTrees:
    def __init__(self, own: Tree, surroundings: Surroundings | None = None) -> None:
        self.surroundings = surroundings
        self.by_label = {"": own}
        self._snapshots: dict[Labels, Snapshot] = {("",): own.snapshot}
        self._lock = threading.Lock()
        for tree in surroundings.repositories() if surroundings else ():
            self.add(tree)
        self.asked: Labels = tuple(self.by_label)
        """The repositories that the question is about, which a query spans by default."""

    def add(self, tree: Tree) -> str:
        with self._lock:
            known = self.by_label.get(tree.label, tree)
            if tree.label == ATTACHMENT or known.kind != tree.kind:
                raise QueryError(f"{tree.label!r} already names something else in this question.")
            if tree.label not in self.by_label and len(self.by_label) > MAX_TREES:
                raise QueryError(f"A question may open {MAX_TREES} revisions and packages.")
            self.by_label = self.by_label | {tree.label: known}  # others may be reading the old one
        return tree.label

    def split(self, place: str) -> tuple[str, str]:
        """The label of a path or an id, and the rest of it."""
        return split_label(place, self.by_label)

    def labels(self, tree: str | None) -> Labels:
        """What a request reads when it names this tree, or none."""
        if tree is None:
            return self.asked
        if tree not in self.by_label:
            raise QueryError(f"{tree!r} is not open. Use rag.revision() or rag.package().")
        return (tree,)

    def snapshot(self, labels: Labels) -> Snapshot:
        with self._lock:
            if labels not in self._snapshots:
                members = {label: self.by_label[label].snapshot for label in labels}
                joins = self._joins if set(self.asked) <= set(labels) else []
                self._snapshots[labels] = CombinedSnapshot(members, joins)
            return self._snapshots[labels]

    @cached_property
    def _joins(self) -> list[Edge]:
        """From each of the question's repositories into the others."""
        if len(self.asked) == 1:
            return []
        crossings = cross_edges({label: self.by_label[label].snapshot for label in self.asked})
        return [
            structs.replace(e, source=labelled(near, e.source), target=labelled(far, e.target))
            for near, e, far in crossings
        ]

    @contextmanager
    def reaching_out(self, clock: Deadline) -> Iterator[Surroundings]:
        """Indexing what a program opens is not held against the program's time."""
        if self.surroundings is None:
            raise QueryError("Only the index can be read here: no revision, package or change.")
        try:
            with clock.paused():
                yield self.surroundings
        except SleuthError as error:
            raise QueryError(str(error)) from None
