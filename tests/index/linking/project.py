"""A repository in memory, linked as the pipeline does it."""

from textwrap import dedent

from sleuth.index.languages import language_of, parse_code
from sleuth.index.linking import LocalLinker, is_link_config, link
from sleuth.store.dispatch import Dispatch


class DictMemory(dict):
    def get_many(self, keys):
        return {key: self[key] for key in keys if key in self}

    def put_many(self, values):
        self.update(values)

    def delete_many(self, keys):
        for key in keys:
            self.pop(key, None)


class Project:
    def __init__(self, files):
        self.memory = DictMemory()
        self.parsed = {}
        self.links = {}
        self.update(files)

    def update(self, files):
        """Takes text, a `Parsed`, or None to remove a file. Gives the files that were linked."""
        changed = {}
        removed = [path for path, text in files.items() if text is None]
        for path, text in files.items():
            if text is None:
                self.parsed.pop(path, None)
                self.links.pop(path, None)
            elif is_link_config(path):
                changed[path] = text.encode()
            else:
                if isinstance(text, str):
                    text = dedent(text).removeprefix("\n")
                    text = parse_code(path, text, language_of(path, text))
                self.parsed[path] = text
                changed[path] = text.facts
        linked = link(changed, removed, self.memory, LocalLinker(self.memory))
        relinked = {links.file: links for links in linked}
        self.links.update(relinked)
        return set(relinked)

    @property
    def edges(self):
        stored = [edge for links in self.links.values() for edge in links.edges]
        return Dispatch(stored).expand(stored)

    @property
    def sites(self):
        return {(site.kind, site.name) for links in self.links.values() for site in links.sites}

    def targets(self, source, kind="calls", certainty="resolved"):
        wanted = (source, kind, certainty)
        return {e.target for e in self.edges if (e.source, e.kind, e.certainty) == wanted}

    def dangling(self):
        ids = {scope.id for parsed in self.parsed.values() for scope in parsed.scopes}
        return [edge for edge in self.edges if edge.source not in ids or edge.target not in ids]
