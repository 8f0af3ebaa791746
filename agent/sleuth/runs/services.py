"""What runs share, also between repositories: models, the database, quotas and sandboxes."""

import asyncio
import copy
import gc
import logging
import threading
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from functools import cached_property
from typing import Self

from sleuth.chat.config import ConfigFile, ConfigStore, ConfigTable
from sleuth.errors import Forbidden, SleuthError
from sleuth.llm import providers
from sleuth.llm.protocol import Model, ModelError, Models, Reply, Request, Retrying
from sleuth.llm.usage import estimate_tokens
from sleuth.sandbox.pool import SandboxPool
from sleuth.settings import Settings
from sleuth.state.configs import Configs
from sleuth.state.conversations import Conversations
from sleuth.state.database import open_state
from sleuth.state.protocol import Database, Transactions
from sleuth.state.quota import Quota
from sleuth.state.runs import Runs
from sleuth.state.sqlite import MemoryDatabase
from sleuth.state.tenants import Tenant, while_it_exists
from sleuth.threads import in_thread

_log = logging.getLogger(__name__)


class Services:
    """For one event loop. Each part opens when first needed, and a failure is tried again.

    The methods that are not async may block. `for_tenant` and the like give views of the same open
    parts, which are not closed themselves.
    """

    open_model: Callable[[str, Settings], Model] = staticmethod(providers.open_model)
    """The one place where a model comes from, and so where a test puts its own."""

    def __init__(
        self, settings: Settings, *, spare_sandbox: bool = False, config: ConfigStore | None = None
    ) -> None:
        self.settings = self._server_settings = settings
        self.tenant: Tenant | None = None
        self.sandboxes = SandboxPool(settings, keep_spare=spare_sandbox)
        self._config = config
        self._models: dict[str, asyncio.Future[Model]] = {}
        self._databases: dict[str | None, Database] = {}
        """The state under None, and by tenant the conversations that are only in memory."""
        self._lock = threading.Lock()
        self._base: Transactions | None = None
        self._fenced: Transactions | None = None
        self._chosen: tuple[Models | None] | None = None

    def for_tenant(self, tenant: Tenant | str) -> Self:
        """With the tenant's rows, settings and quota. A mere id is that of a server's own rows."""
        view, server = copy.copy(self), self._server_settings
        if isinstance(tenant, str):
            view.tenant, view.settings = None, server.model_copy(update={"tenant": tenant})
        else:
            view.tenant, view.settings = tenant, tenant.settings(server)
        if view.settings.model != self.settings.model:
            vars(view).pop("model_name", None)
        return view

    def for_job(self, database: Transactions, fenced: Transactions) -> Self:
        """On a worker's database, whose `fenced` form takes writes only while the job is held."""
        view = copy.copy(self)
        view._base, view._fenced = database, fenced
        return view

    def with_models(self, models: Models | None) -> Self:
        """With these in place of the settings' models. None leaves it with no model."""
        view = copy.copy(self)
        view._chosen = (models,)
        view.model_name = models[0].name if models else None
        return view

    @cached_property
    def model_name(self) -> str | None:
        return providers.choose_model(self.settings)

    def warm_up(self) -> None:
        """Begin to open the model, and return. A failure is reported by the run that needs it."""
        if self.model_name and not self._chosen:
            self._opening(self.model_name).add_done_callback(asyncio.Future.exception)

    async def prepare(self, *, answers: bool = True) -> None:
        """For a long-lived process: spare its first run the slow imports, and settle its memory."""
        with suppress(SleuthError):  # the first run hears of it
            if answers:
                self.sandboxes.fill()
                await in_thread(self.database)
                await self.models()
        gc.freeze()  # or each full collection walks the SDKs' classes, and stalls every request

    async def model(self, spec: str) -> Model:
        try:
            model = await asyncio.shield(self._opening(spec))
        except Exception:
            self._models.pop(spec, None)
            raise
        return _Charged(model, self.quota) if self.tenant else model

    async def models(self) -> Models | None:
        if self._chosen:
            return self._chosen[0]
        if self.model_name is None:
            return None
        model, judge = await self.model(self.model_name), self.settings.judge_model
        return model, await self.model(judge) if judge else model

    def database(self) -> Transactions:
        return self._fenced or self._tenants_database()

    def runs(self) -> Runs:
        return Runs(self.database(), self.settings.tenant)

    @property
    def config(self) -> ConfigStore:
        """The settings of conversations. A tenant starts from the defaults, not from the file."""
        settings = self.settings
        if self._config or not (self.tenant or settings.queue_url):
            return self._config or ConfigFile(settings.home)
        allowed = filter(None, (self.model_name, settings.judge_model, *settings.allowed_models))
        return ConfigTable(
            lambda: Configs(self.database(), settings.tenant),
            None if self.tenant else settings.home,
            queued=bool(settings.queue_url),
            models=tuple(allowed) if self.tenant else ("*",),
        )

    def conversations(self, repository: str, *, persist: bool | None = None) -> Conversations:
        """In the state or only in memory: as `persist` says, or else the settings."""
        persist = self.config.load().persist_history if persist is None else persist
        owner = self.tenant.uid if self.tenant else ""
        database = self.database() if persist else self._opened(owner, MemoryDatabase)
        return Conversations(database, self.settings.tenant, repository)

    def forget(self, tenant: Tenant) -> None:
        """What a removed tenant had in memory."""
        if memory := self._databases.pop(tenant.uid, None):
            memory.close()

    def quota(self) -> Quota:
        """Tokens count even for a job that has passed to another worker."""
        assert self.tenant
        return Quota(self._tenants_database(), self.tenant)

    def uses_lab(self, wanted: bool | None) -> bool:
        """A request can do without the lab, but only the settings can allow it."""
        if wanted and not self.settings.lab:
            cure = "`sleuth tenant update --set lab=true`" if self.tenant else "--lab"
            raise Forbidden(
                "lab", f"The lab is off here. The server's owner allows it with {cure}."
            )
        return self.settings.lab and wanted is not False

    async def check_tokens(self) -> None:
        if self.tenant and self.tenant.terms.tokens_per_day:
            await in_thread(lambda: self.quota().check_tokens())

    async def count_request(self) -> None:
        if self.tenant and self.tenant.terms.requests_per_minute:
            await in_thread(lambda: self.quota().count_request())

    async def aclose(self) -> None:
        await self.sandboxes.close()
        while self._models:
            _, opening = self._models.popitem()
            if opening.done() and not opening.exception():
                await opening.result().close()
        while self._databases:
            await in_thread(self._databases.popitem()[1].close)

    def _opening(self, spec: str) -> "asyncio.Future[Model]":
        if spec not in self._models:
            self._models[spec] = in_thread(self.open_model, spec, self._server_settings)
        return self._models[spec]

    def _tenants_database(self) -> Transactions:
        database = self._base or self._opened(None, lambda: open_state(self._server_settings))
        return while_it_exists(database, self.tenant) if self.tenant else database

    def _opened(self, owner: str | None, open_database: Callable[[], Database]) -> Database:
        with self._lock:
            if owner not in self._databases:
                self._databases[owner] = open_database()
            return self._databases[owner]


class _Charged:
    """A model whose calls count against a tenant's tokens, whatever becomes of their run."""

    def __init__(self, model: Model, quota: Callable[[], Quota]) -> None:
        self.name, self.context_tokens, self.close = model.name, model.context_tokens, model.close
        self._model = model
        self._quota = quota

    async def stream(self, request: Request) -> AsyncGenerator[str | Retrying | Reply, None]:
        settled, text = False, ""
        try:
            async with aclosing(self._model.stream(request)) as stream:
                async for item in stream:
                    if isinstance(item, Reply):
                        settled = True
                        await self._charge(item.usage.spent)
                    text += item if isinstance(item, str) else ""
                    yield item
        except ModelError:
            settled = settled or not text  # a request that was refused is not billed
            raise
        finally:
            if not settled:  # cut short: the provider bills it all the same, and gave no count
                sent = sum(message.size for message in request.messages)
                await self._charge(sent + estimate_tokens(request.system + text))

    async def _charge(self, tokens: int) -> None:
        try:
            await in_thread(lambda: self._quota().count_tokens(tokens))
        except SleuthError as error:
            _log.warning("%d tokens were not counted. %s", tokens, error)
