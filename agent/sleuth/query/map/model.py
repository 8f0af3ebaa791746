"""The map, as the Python API returns it and `map --json` prints it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from sleuth.graph import EntryKind, Scope

ROOT = "."

Status = Literal["supported", "unsupported", "contradicted", "unchecked"]
PlaceKind = Literal["scope", "readme", "design", "main", "routes", "hub"]
Reason = Literal["tests", "documents", "examples", "generated", "migrations", "tooling"]
REASONS: dict[Reason, str] = {
    "tests": "tests",
    "documents": "documents and data",
    "examples": "examples and benchmarks",
    "generated": "vendored, generated or static",
    "migrations": "migrations and translations",
    "tooling": "tooling",
}


def holds(place: str, path: str) -> bool:
    return place in (ROOT, path) or path.startswith(f"{place}/")


class _Record(BaseModel):
    model_config = ConfigDict(defer_build=True, serialize_by_alias=True, validate_by_name=True)


class Place(_Record):
    name: str
    file: str
    line: int
    id: str | None = Field(default=None, description="The scope's, if the place is one.")
    note: str = Field(default="", description="Why it is listed, in English.")
    kind: PlaceKind = "scope"
    count: int = Field(default=0, description="The other files that use it; or its routes.")


def place_of(scope: Scope, note: str, count: int) -> Place:
    file, line = scope.file, scope.start_line
    return Place(name=scope.name, file=file, line=line, id=scope.id, note=note, count=count)


class Source(_Record):
    file: str
    start_line: int
    end_line: int


class Component(_Record):
    """A file belongs to the component with the longest path that holds it."""

    path: str
    name: str = Field(description="A short name that tells it from the others.")
    kind: Literal["folder", "file", "rest"] = Field(
        description="`rest` is the lesser part of a folder, most of which is other components."
    )
    files: int
    lines: int
    language: str
    file: str = Field(description="Where to start reading it.")
    line: int
    summary: str = Field(default="", description="The first sentence of its own documentation.")
    summary_file: str | None = None
    description: str | None = Field(default=None, description="A model's, without its citations.")
    sources: list[Source] = Field(default=[], description="What the description cites.")
    status: Status | None = Field(default=None, description="The judge's, on the description.")
    key_scopes: list[Place] = Field(default=[], description="What other files use most.")
    also: list[str] = Field(
        default=[], description="The folders or files in a `rest`, largest first."
    )
    entries: int = 0


class Link(_Record):
    """One component uses another. `name`, `file` and `line` are those of a typical use."""

    source: str = Field(serialization_alias="from", validation_alias="from")
    target: str = Field(serialization_alias="to", validation_alias="to")
    count: int = Field(description="Resolved calls, references, imports and subclasses.")
    strength: Literal["strong", "medium", "weak"]
    drawn: bool = Field(default=False, description="Whether the diagram has it.")
    name: str
    file: str
    line: int


class WayIn(_Record):
    kind: EntryKind
    name: str
    handler: str | None = Field(description="The id of the scope that runs.")
    file: str
    line: int
    component: str


class Library(_Record):
    name: str
    files: int = Field(description="How many import it.")
    file: str
    line: int


class LeftOut(_Record):
    reason: Reason
    files: int


class CodeMap(_Record):
    name: str = Field(description="The repository's.")
    path: str = Field(description="What is mapped; `.` is all of it.")
    files: int
    lines: int
    languages: dict[str, int] = Field(description="Files by language.")
    components: list[Component]
    links: list[Link]
    neighbours: list[Link] = Field(description="The links to and from what is outside `path`.")
    entries: list[WayIn]
    models: list[Place] = Field(description="The most used of `models_found`.")
    models_found: int
    libraries: list[Library] = Field(description="The most imported of `libraries_found`.")
    libraries_found: int
    reading: list[Place]
    left_out: list[LeftOut] = Field(description="Indexed files that are in no component.")
    notes: list[str] = []

    @property
    def title(self) -> str:
        return self.name if self.path == ROOT else self.path

    def component_of(self, file: str) -> Component:
        """For a file that is not left out."""
        holders = (each for each in self.components if holds(each.path, file))
        return max(holders, key=lambda each: (each.path != ROOT, len(each.path)))

    def markdown(self, root: str = "") -> str:
        """`root` is the way from where the text will be kept to the repository's root."""
        from sleuth.query.map.markdown import as_markdown

        return as_markdown(self, root)

    def mermaid(self) -> str:
        from sleuth.query.map.diagram import as_mermaid

        return as_mermaid(self)
