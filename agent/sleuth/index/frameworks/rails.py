"""Rails's routes, callbacks, jobs and records, and Sidekiq."""

from sleuth.index.linking import shapes as s

_CALLBACKS = ",".join(
    f"{moment}_{event}"
    for moment in ("before", "after", "around", "skip_before", "prepend_before")
    for event in (
        "action",
        "save",
        "create",
        "update",
        "destroy",
        "validation",
        "commit",
        "perform",
    )
)
_RECORD = "{ActiveRecord.Base,ApplicationRecord}{,.*}"

RULES = (
    s.DeclaredRoutes("rails.route", ""),
    s.Request("rails.request", "<fixtures>.{get,post,put,patch,delete,visit}"),
    s.NamesMembers("rails.callback", f"*.{{{_CALLBACKS},validate,helper_method}}"),
    s.Subclass("activejob.job", "ActiveJob.Base", "job", "perform"),
    s.Runs("activejob.perform", "*.{perform_later,perform_now}", member="perform"),
    s.Subclass("sidekiq.job", "Sidekiq.{Job,Worker}", "job", "perform"),
    s.Runs("sidekiq.perform", "*.{perform_async,perform_in,perform_at}", member="perform"),
    s.Gives(
        "activerecord.find",
        f"{_RECORD}.{{find,find_by,find_by!,first,last,create,create!}}",
        "owner",
    ),
)
