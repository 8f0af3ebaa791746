"""What a lab holds, so that a model need not spend a round on finding out."""

from sleuth.lab.container import Container
from sleuth.lab.images import Record
from sleuth.lab.layout import BUILT
from sleuth.settings import Settings

_WANTED = ("curl", "git", "gcc", "jq", "ps", "ss", "sqlite3", "strace")
"""Models reach for these in any project, so they are told of those that are absent too."""
_OTHERS = (
    *("python3", "pytest", "node", "go", "cargo", "java", "mvn", "make", "gdb", "tmux"),
    *("Xvfb", "xdotool", "ssh", "sshd", "psql", "mysqld", "redis-server"),
)

# Its input is a PATH, then the names to look for there.
_FIND_PROGRAMS = f"""
cd {BUILT} && find . -maxdepth 4 -type f -perm -100 ! -name '*.so' ! -path '*/.*' \\
    ! -path '*/node_modules/*' ! -path '*/deps/*' 2>/dev/null | head -n 8
read -r PATH
while read -r name; do command -v "$name" >/dev/null && echo "$name"; done
exit 0
"""


def find_programs(container: Container, path: str, project: str) -> list[str]:
    """At the end of a set-up: those that it built, and the well-known ones on its `path`."""
    asked = [path, *dict.fromkeys([project, *_WANTED, *_OTHERS])]
    return container.script(_FIND_PROGRAMS, "".join(f"{n}\n" for n in asked).encode()).splitlines()


def describe(record: Record | None, settings: Settings) -> str:
    """Without a record the image is the user's own, and its programs are not known."""
    said = [
        f"The lab has {settings.lab_memory_mb:,} MB of memory. Its copy of the repository, in "
        "/work, lacks .git, ignored files and files that may hold secrets."
    ]
    if record and record.programs:
        said.append(f"Among its programs are {', '.join(record.programs)}.")
        if absent := [name for name in _WANTED if name not in record.programs]:
            said.append(f"It has no {', '.join(absent)}.")
    return " ".join(said)
