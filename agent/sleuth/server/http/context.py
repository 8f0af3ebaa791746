"""What routes depend on. They reach a tenant's data through the request, and no other way."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

from fastapi import Depends, Header, Query, Request

from sleuth.errors import NotFound
from sleuth.server.http.models import CompanyId, Email
from sleuth.server.http.problems import Refusal
from sleuth.server.repositories import HostedWorkspace
from sleuth.server.runtime import Runtime

DEFAULT_CLIENT = "default"


@dataclass(frozen=True, slots=True)
class Caller:
    """Who a request says that it is from, within its tenant."""

    client_id: str
    email: str | None

    @property
    def client(self) -> str:
        """What its conversations are kept under."""
        return self.client_id + self._suffix

    def with_email(self, email: str | None) -> Self:
        return replace(self, email=email or self.email)

    async def find(
        self, runtime: Runtime, conversation_id: str, repo: str | None
    ) -> HostedWorkspace:
        """The repository of a conversation. With an email, only that user's are found."""
        repository, conversation = await runtime.find_conversation(conversation_id, repo)
        if not conversation.client.endswith(self._suffix):
            raise NotFound("conversation_id", f"This user has no conversation {conversation_id!r}.")
        return repository

    @property
    def _suffix(self) -> str:
        return f" <{self.email}>" if self.email else ""


def check_company(runtime: Runtime, company_id: str | None) -> None:
    if company_id not in (None, runtime.settings.tenant):
        raise Refusal.of_fields(403, ("company_id", "It is not the tenant of this key."))


async def _runtime(request: Request, company_id: Annotated[CompanyId, Query()] = None) -> Runtime:
    """The guard chose it by the key."""
    runtime: Runtime = request.state.runtime
    check_company(runtime, company_id)
    return runtime


async def _caller(
    client: Annotated[
        str,
        Header(
            alias="X-Client-Id",
            max_length=200,
            description="Keeps the current conversations of clients apart. It proves nothing.",
        ),
    ] = DEFAULT_CLIENT,
    email: Annotated[Email, Query()] = None,
) -> Caller:
    return Caller(client or DEFAULT_CLIENT, email)


TenantRuntime = Annotated[Runtime, Depends(_runtime)]
Client = Annotated[Caller, Depends(_caller)]
Repo = Annotated[
    str | None, Query(max_length=400, description="Optional if the server holds only one.")
]
LastEventId = Annotated[
    str | None, Header(alias="Last-Event-ID", description="Resume after the event with this id.")
]
