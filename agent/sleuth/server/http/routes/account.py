"""Whose key a request carries."""

from fastapi import APIRouter

from sleuth.server.http.context import TenantRuntime
from sleuth.server.http.models import Account
from sleuth.server.http.screening import ScreenedRoute

router = APIRouter(tags=["server"], route_class=ScreenedRoute)


@router.get("/api/account")
async def read_account(runtime: TenantRuntime) -> Account:
    if tenant := runtime.services.tenant:
        return Account(tenant=tenant.id, name=tenant.terms.name, created_at=tenant.created_at)
    return Account(tenant=None, name=None, created_at=None)
