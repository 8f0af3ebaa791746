"""Lua's `require`, which names the nearest file whose path ends with the module's."""

from sleuth.graph import Origin
from sleuth.index.linking import values as v
from sleuth.index.linking.finder import Finder, files_ending
from sleuth.index.linking.global_names import GlobalNames
from sleuth.index.linking.repository import Repository
from sleuth.index.linking.resolver import Rules

STANDARD = ("string", "table", "math", "io", "os", "coroutine", "debug", "utf8", "package")


class LuaFinder(Finder):
    def find(self, module: str, importer: str, repository: Repository) -> v.Values:
        path = module.removesuffix(".lua").replace(".", "/")
        found = files_ending(f"{path}.lua", importer, repository)
        found += files_ending(f"{path}/init.lua", importer, repository)
        # The shallowest, as `require "utils"` means no `utils.lua` inside another module.
        found.sort(key=lambda file: file.removesuffix("/init.lua").count("/"))
        return (v.Value(v.MODULE, found[0]),) if found else v.ONLY_EXTERNAL

    def origin(self, module: str) -> Origin:
        return "stdlib" if module in STANDARD else "external"


RULES = Rules(LuaFinder(), names=GlobalNames)
