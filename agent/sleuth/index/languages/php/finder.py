"""What a `use` or a `require` names."""

from posixpath import normpath

from sleuth.index.linking import values as v
from sleuth.index.linking.finder import PackageFinder, join
from sleuth.index.linking.repository import Repository, package_id


class PhpFinder(PackageFinder):
    def find(self, module: str, importer: str, repository: Repository) -> v.Values:
        if module.endswith(".php"):
            paths = (normpath(join(importer.rpartition("/")[0], module)), module)
            found = next(filter(repository.has, paths), None)
            return (v.Value(v.MODULE, found),) if found else v.ONLY_UNKNOWN
        namespace, _, name = module.rpartition("\\")
        whole = super().find(module, importer, repository)
        package = package_id("php", namespace or "\\")
        if whole == v.ONLY_EXTERNAL and name and repository.providers(package, name):
            return (v.Value(v.PACKAGE, package),)
        return whole
