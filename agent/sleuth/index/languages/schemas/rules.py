"""Of several definitions of a name, such as migrations make, a file means the nearest."""

from sleuth.graph import Origin
from sleuth.index.linking import values as v
from sleuth.index.linking.finder import Finder, files_ending
from sleuth.index.linking.global_names import GlobalNames
from sleuth.index.linking.repository import Repository
from sleuth.index.linking.resolver import Rules
from sleuth.index.linking.values import Value, Values


class ProtoFinder(Finder):
    def find(self, module: str, importer: str, repository: Repository) -> Values:
        found = files_ending(module, importer, repository) if module.endswith(".proto") else []
        return (Value(v.MODULE, found[0]),) if found else v.ONLY_EXTERNAL

    def origin(self, module: str) -> Origin:
        return "stdlib" if module.startswith("google/protobuf/") else "external"


class SchemaNames(GlobalNames):
    def narrow(self, file: str, values: Values) -> Values:
        objects = [value for value in values if value.kind == v.OBJECT]
        rest = tuple(value for value in values if value.kind != v.OBJECT)
        return self.nearest(file, objects) + super().narrow(file, rest)


RULES = Rules(ProtoFinder(), names=SchemaNames)
