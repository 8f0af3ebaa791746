"""`sleuth tenant`: the teams or customers that share a server."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from sleuth.cli.options import Json
from sleuth.cli.terminal import out, out_json, say
from sleuth.errors import UsageError
from sleuth.settings import Settings, load_settings

if TYPE_CHECKING:
    from sleuth.sources import Registered
    from sleuth.state.protocol import Transactions
    from sleuth.state.tenants import Tenant

app = typer.Typer(no_args_is_help=True, help="Add, list, change or remove tenants.")

Id = Annotated[
    str, Argument(metavar="ID", help="Small letters, digits, dots, dashes, underscores.")
]
Name = Annotated[str | None, Option(help="Whom its answers are for. It goes into prompts.")]
Tone = Annotated[str | None, Option(help="How its answers should sound. It goes into prompts.")]
Repos = Annotated[
    list[str] | None,
    Option(help="Add a folder, a git URL, or a name in the shared store. Repeatable."),
]
Rate = Annotated[int | None, Option(min=0, help="Requests a minute. 0 is no limit.")]
Tokens = Annotated[int | None, Option(min=0, help="Model tokens a day. 0 is no limit.")]
Own = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="A setting of its own. Repeatable."),
]


@app.command()
def add(
    tenant_id: Id,
    name: Name = None,
    tone: Tone = None,
    repo: Repos = None,
    rate: Rate = None,
    tokens: Tokens = None,
    own: Own = None,
    as_json: Json = False,
) -> None:
    """Add a tenant, and print its key. From then on the server needs a key."""
    from sleuth.server.administration import Change, registered_for
    from sleuth.state.tenants import Tenants, Terms, checked_id

    with _opened() as (settings, database):
        added = registered_for(checked_id(tenant_id), repo or [], settings)
        change = Change(name, tone, rate, tokens, added, (), own or [])
        tenant, key = Tenants(database).add(tenant_id, change.of(Terms()))
        _show(_record(database, tenant) | {"key": key}, as_json)
        _queue_indexing(database, tenant, added, settings)


@app.command()
def update(
    tenant_id: Id,
    name: Name = None,
    tone: Tone = None,
    repo: Repos = None,
    remove_repo: Annotated[
        list[str] | None, Option(metavar="NAME", help="Its conversations stay. Repeatable.")
    ] = None,
    rate: Rate = None,
    tokens: Tokens = None,
    own: Own = None,
    rotate_key: Annotated[bool, Option("--rotate-key", help="Print a new key.")] = False,
    overlap: Annotated[
        int, Option(min=0, max=43_200, help="Minutes for which the old key still works.")
    ] = 0,
    as_json: Json = False,
) -> None:
    """Change what is given. An empty value removes it. Running servers follow at once."""
    from sleuth.server.administration import Change, registered_for
    from sleuth.state.tenants import Tenants

    if overlap and not rotate_key:
        raise UsageError("--overlap goes with --rotate-key.")
    with _opened() as (settings, database):
        tenants = Tenants(database)
        tenant = tenants.get(tenant_id)
        added = registered_for(tenant_id, repo or [], settings)
        change = Change(name, tone, rate, tokens, added, remove_repo or [], own or [])
        if change != Change(added=[], removed=[], settings=[]):
            tenant = tenants.update(tenant_id, change.of)
        elif not rotate_key:
            raise UsageError("Nothing to change was given. See `sleuth tenant update --help`.")
        record = _record(database, tenant)
        if rotate_key:
            record["key"] = tenants.rotate(tenant_id, timedelta(minutes=overlap))
        _show(record, as_json)
        _queue_indexing(database, tenant, added, settings)


@app.command("list")
def list_tenants(as_json: Json = False) -> None:
    """List the tenants, with the tokens that each has used today."""
    from sleuth.state.tenants import Tenants

    with _opened() as (_, database):
        records = [_record(database, tenant) for tenant in Tenants(database).list()]
    if as_json:
        out_json({"tenants": records})
        return
    for record in records:
        _show(record, as_json=False)
    if not records:
        say("There is no tenant. `sleuth tenant add` adds one.")


@app.command()
def remove(
    tenant_id: Id,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask, even on a terminal.")] = False,
) -> None:
    """Delete a tenant with its keys, conversations, runs, examples, jobs and shared indexes."""
    from sleuth.server import administration
    from sleuth.state.tenants import Tenants

    with _opened() as (settings, database):
        tenants = Tenants(database)
        tenants.get(tenant_id)
        if not yes and sys.stdin.isatty():
            typer.confirm(f"Delete {tenant_id} and all that it has stored?", abort=True, err=True)
        administration.remove(tenants, tenant_id, settings)
    say(f"Removed {tenant_id}. Local indexes and clones of its repositories are not deleted.")


@contextmanager
def _opened() -> "Iterator[tuple[Settings, Transactions]]":
    from sleuth.state.database import open_state

    settings = load_settings()
    with closing(open_state(settings)) as database:
        yield settings, database


def _queue_indexing(
    database: "Transactions", tenant: "Tenant", added: "Sequence[Registered]", settings: Settings
) -> None:
    if not (settings.queue_url and settings.state_url):
        return
    from sleuth.cluster.payloads import IndexPayload, place
    from sleuth.state.jobs import Jobs

    wanted = {repository.source for repository in added if repository.source}
    for repository in tenant.terms.repositories:
        if repository.source in wanted:
            job = place(Jobs(database, tenant.id), IndexPayload(repository=repository))
            say(f"Queued the indexing of {repository.name} as job {job.id}.")


def _record(database: "Transactions", tenant: "Tenant") -> dict[str, Any]:
    from sleuth.state.quota import Quota

    return {
        "id": tenant.id,
        **dict(tenant.terms),
        "repositories": [asdict(repository) for repository in tenant.terms.repositories],
        "tokens_today": Quota(database, tenant).tokens_today(),
        "created_at": tenant.created_at.isoformat(),
    }


def _show(record: dict[str, Any], as_json: bool) -> None:
    if as_json:
        out_json(record)
        return
    rate, tokens = record["requests_per_minute"], record["tokens_per_day"]
    rows = [
        ("name", record["name"]),
        ("tone", record["tone"]),
        *(("repo", f"{r['name']}  {r['source'] or r['stored']}") for r in record["repositories"]),
        *(("setting", f"{name}={value}") for name, value in record["settings"].items()),
        ("rate", rate and f"{rate:,} requests a minute"),
        (
            "tokens",
            f"{record['tokens_today']:,} today" + (f", of {tokens or 0:,}" if tokens else ""),
        ),
        ("key", record.get("key")),
    ]
    out("\n".join([record["id"], *(f"  {label:8}{value}" for label, value in rows if value)]))
    if "key" in record:
        say("Keep the key: only its hash is stored. Send it as `Authorization: Bearer KEY`.")
