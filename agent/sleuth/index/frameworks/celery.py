"""Celery. Its schedules name tasks by their import path, which the rules for Python follow."""

from sleuth.index.linking import shapes as s

_QUEUES = "{delay,delay_on_commit,apply_async,apply,s,si,signature,map,starmap,chunks}"
_NAME = s.Arg(keywords="name")

RULES = (
    s.Registers("celery.task", "celery{,.Celery,.current_app}.{shared_task,task}", "job", _NAME),
    s.Runs("celery.delay", f"celery.*task.{_QUEUES}"),
    s.Sends("celery.send_task", "celery.*.send_task", "job", s.Arg(0, "name")),
    s.Registers("celery.signal", "celery.signals.*.connect", "signal", "owner"),
    s.Registers("celery.signal", "celery.signals.*.connect", "signal", "owner", s.FIRST),
)
