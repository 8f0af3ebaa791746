"""Where a set-up leaves what it installed, and how a question's container picks that up.

A question's container is read-only but for /work and /tmp, which start empty. So the set-up moves
what it built in the working tree aside, and keeps its caches in a home folder of its own.
"""

NOBODY = 65534
"""The user who runs a question's commands."""
_STORE = "/opt/sleuth"
_HOME = "/tmp/home"
BUILT = f"{_STORE}/built"
"""The files that the install command added to the working tree."""

INSTALLING = {
    "HOME": f"{_STORE}/home",
    "MAVEN_OPTS": f"-Dmaven.repo.local={_STORE}/home/.m2/repository",
    "DEBIAN_FRONTEND": "noninteractive",
    "PIP_NO_CACHE_DIR": "1",
    "PIP_BREAK_SYSTEM_PACKAGES": "1",
    "PIP_ROOT_USER_ACTION": "ignore",
    "UV_NO_CACHE": "1",
    "UV_COMPILE_BYTECODE": "1",  # a question's container cannot, and would compile at every import
    "npm_config_cache": "/tmp/npm",
    "SETUPTOOLS_SCM_PRETEND_VERSION": "0.0.0",  # the copy has no .git to take a version from
}
"""The environment of the install command."""

OFFLINE = {
    "HOME": _HOME,
    "MAVEN_OPTS": f"-Dmaven.repo.local={_HOME}/.m2/repository",
    "MAVEN_ARGS": "--offline",
    "GOPROXY": "off",
    "PIP_NO_INDEX": "1",
    "UV_OFFLINE": "1",
    "UV_NO_SYNC": "1",
    "npm_config_offline": "true",
    "CARGO_NET_OFFLINE": "true",
    "PYTHONUNBUFFERED": "1",  # or a server's log would stay empty
}
"""The environment of a run. Package managers then fail at once, and do not wait for a network."""

PREPARE = f"mkdir -p /work {_STORE}/home /tmp && chmod 1777 /tmp"

KEEP = f"""
cd /work && xargs -0 -r rm -f -- && cd / && rm -rf {BUILT} && mv /work {BUILT} &&
{{ find {BUILT} -mindepth 1 -depth -type d -empty -delete 2>/dev/null; true; }} &&
rm -rf /tmp/* && chmod -R a+rX {_STORE}
"""
"""Ends a set-up. Its input lists the source files, of which each question brings its own copy."""

GIVE_SHELL = f"""
[ -f /etc/passwd ] || exit 0
accounts=$(while IFS=: read -r name key user group about home shell || [ -n "$name" ]; do
    [ "$user" != {NOBODY} ] || {{ home={_HOME}; shell=/bin/sh; }}
    printf '%s\\n' "$name:$key:$user:$group:$about:$home:$shell"
done </etc/passwd) && printf '%s\\n' "$accounts" >/etc/passwd
"""
"""Terminals and `ssh` start the shell of the account that runs them, and nobody's is `nologin`."""

# Caches are linked, not copied. Go would drop the links as old unless it has just trimmed them.
RESTORE = f"""
set -e
mkdir -p {_HOME}
if [ -d {BUILT} ]; then cp -a {BUILT}/. /work; fi
if [ -d {_STORE}/home ]; then cp -Rs {_STORE}/home/. {_HOME}; fi
if [ -d {_HOME}/.cache/go-build ]; then
    rm -f {_HOME}/.cache/go-build/trim.txt
    date +%s >{_HOME}/.cache/go-build/trim.txt
fi
rm -rf {_HOME}/.config/go/telemetry
"""


def lasting_environment(path: str) -> dict[str, str]:
    """What both the install command and every run see. `path` is the base image's PATH."""
    return {
        "PATH": f"{_STORE}/venv/bin:{path}:{_STORE}/home/go/bin:{_STORE}/home/.local/bin",
        "GOMODCACHE": f"{_STORE}/go",
        "UV_PROJECT_ENVIRONMENT": f"{_STORE}/venv",
    }
