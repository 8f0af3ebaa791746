"""The outside libraries that the most files import."""

import re
from collections import defaultdict
from collections.abc import Mapping

from sleuth.graph import File, Import
from sleuth.index.languages import family_of
from sleuth.query.map.model import Library
from sleuth.store.protocol import Snapshot

MAX_LIBRARIES = 12

_FIRST_WORD = re.compile(r"[\w-]+")
_LIBRARY = {
    "javascript": re.compile(r"(?:@[^/]+/)?[^/]+"),
    "go": re.compile(
        r"gopkg\.in/[^.]+|(?:(?:github|gitlab|bitbucket)\.\w+/|golang\.org/)?[^/]+(?:/[^/]+)?"
    ),
    "jvm": re.compile(r"(?:\w+\.(?=(?:google|apache|github|jetbrains|squareup)\.))?\w+(?:\.\w+)?"),
    "csharp": re.compile(r"(?:Microsoft\.)?\w+(?:\.\w+)?"),
}
"""By family, the part of an imported name that names the library."""
_NO_LIBRARY = re.compile(
    r"(?:sys|linux|net|netinet|arpa|mach)/.*|(?:unistd|fcntl|dirent|pthread|dlfcn|poll|netdb|pwd"
    r"|grp|sched|termios|strings|semaphore|ifaddrs|windows|winsock2|io|direct|process|malloc)\.h"
    r"|_.*"
)
"""The system's own headers, and private modules such as `_typeshed`."""


def main_libraries(snapshot: Snapshot, files: Mapping[str, File]) -> tuple[list[Library], int]:
    """The most imported, and how many there are. The packages of one npm scope count as one."""
    importers: defaultdict[str, dict[str, Import]] = defaultdict(dict)
    packages: defaultdict[str, set[str]] = defaultdict(set)
    for found in snapshot.imports(files):
        if found.origin != "external" or _NO_LIBRARY.fullmatch(found.module):
            continue
        pattern = _LIBRARY.get(family_of(files[found.file].language), _FIRST_WORD)
        if match := pattern.search(found.module):
            key = f"{match[0].partition('/')[0]}/*" if match[0].startswith("@") else match[0]
            importers[key].setdefault(found.file, found)
            packages[key].add(match[0])
    libraries = []
    for key in sorted(importers, key=lambda key: (-len(importers[key]), key))[:MAX_LIBRARIES]:
        name = key if len(packages[key]) > 1 else min(packages[key])
        first, *others = importers[key].values()
        libraries.append(
            Library(name=name, files=1 + len(others), file=first.file, line=first.line)
        )
    return libraries, len(importers)
