"""Laravel's routes, container, records and jobs."""

from sleuth.index.linking import shapes as s

_REQUESTS = "get,post,put,patch,delete,getJson,postJson,putJson,patchJson,deleteJson"

RULES = (
    s.DeclaredRoutes("laravel.route", ""),
    s.Request("laravel.request", f"Illuminate.*TestCase{{,.*}}.{{{_REQUESTS}}}"),
    s.Gives("laravel.app", "{app,resolve}"),
    s.Gives(
        "laravel.app", "{app,Illuminate.*App,Illuminate.*Container,Illuminate.*Application}.make"
    ),
    s.Gives("eloquent.find", "Illuminate.*.{find,findOrFail,first,firstOrFail,create}", "owner"),
    s.Runs("laravel.dispatch", "Illuminate.*.{dispatch,dispatchSync}", member="handle"),
    s.Subclass("laravel.job", "Illuminate.Contracts.Queue.ShouldQueue", "job", "handle"),
)
