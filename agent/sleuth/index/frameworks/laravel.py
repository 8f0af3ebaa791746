"""Laravel's container, records and jobs."""

from sleuth.index.linking import shapes as s

RULES = (
    s.Gives("laravel.app", "{app,resolve}"),
    s.Gives(
        "laravel.app", "{app,Illuminate.*App,Illuminate.*Container,Illuminate.*Application}.make"
    ),
    s.Gives("eloquent.find", "Illuminate.*.{find,findOrFail,first,firstOrFail,create}", "owner"),
    s.Runs("laravel.dispatch", "Illuminate.*.{dispatch,dispatchSync}", member="handle"),
    s.Subclass("laravel.job", "Illuminate.Contracts.Queue.ShouldQueue", "job", "handle"),
)
