"""ASP.NET Core. Its names come by implicit usings, so only their last parts are known."""

import re

from sleuth.index.frameworks import grpc
from sleuth.index.linking import shapes as s


def _template(prefix: str, path: str, cls: str, method: str) -> str:
    """A path that starts at the root drops its controller's. Tokens stand for names."""
    whole = path if path.startswith(("/", "~/")) else f"{prefix}/{path}".rstrip("/")
    whole = re.sub(r"(?i)\[controller\]", cls.removesuffix("Controller"), whole.lstrip("~"))
    return re.sub(r"(?i)\[action\]", method.removesuffix("Async"), whole)


_BUILDER = "*.{WebApplication.*Build,WebApplication,IEndpointRouteBuilder,RouteGroupBuilder}"

RULES = (
    grpc.CSHARP,
    s.Main("dotnet.main", "", "Main"),
    s.Route(
        "aspnet.route",
        "*.{HttpGet,HttpPost,HttpPut,HttpPatch,HttpDelete}",
        under="*.Route",
        compose=_template,
    ),
    s.NoGuard("aspnet.route", "*.{Route,ApiController,Produces,ProducesResponseType}"),
    s.Router("aspnet.group", "*.RouteGroupBuilder", role="part"),
    s.Router("aspnet.group", f"{_BUILDER}{{,.*}}.MapGroup", s.FIRST, "group"),
    s.Router("aspnet.group", "*.MapGroup{,.*}.{WithTags,RequireAuthorization}", role="group"),
    s.Route(
        "aspnet.minimal",
        f"{_BUILDER}{{,.*}}.{{MapGet,MapPost,MapPut,MapPatch,MapDelete}}",
        handler=s.SECOND,
    ),
    s.Gives("dotnet.service", "*.{GetRequiredService,GetService}", "type argument"),
)
