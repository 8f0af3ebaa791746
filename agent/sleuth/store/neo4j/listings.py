"""What is read of a generation as a whole, once for all who read it at one time."""

from functools import cached_property

from msgspec import json

from sleuth.graph import Entry, File, Skip
from sleuth.store.neo4j.reader import Reader
from sleuth.store.neo4j.schema import valid
from sleuth.store.protocol import entry_order


class Listings:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.counts: dict[str, int] = {}
        """How many scopes hold each phrase, as far as that has been asked."""

    @cached_property
    def files(self) -> list[File]:
        files = map(json.Decoder(File).decode, self.reader.parts("file", None, "p.record"))
        return sorted(files, key=lambda file: file.path)

    @cached_property
    def skipped(self) -> list[Skip]:
        [record] = self.reader.parts("skipped", [""], "p.record")
        return json.decode(record, type=list[Skip])

    @cached_property
    def external_names(self) -> list[str]:
        clauses = f"""MATCH (n:SleuthName) USING INDEX n:SleuthName(key)
            WHERE n.key STARTS WITH $uid AND EXISTS {{ (n)<-[e:EXTERNAL]-() WHERE {valid("e")} }}"""
        return sorted(self.reader.collect(clauses, "n.name"))

    @cached_property
    def entries(self) -> list[Entry]:
        lists = map(json.Decoder(list[Entry]).decode, self.reader.parts("links", None, "p.entries"))
        return sorted((entry for listed in lists for entry in listed), key=entry_order)
