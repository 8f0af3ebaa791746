"""A request written back as the call that made it, for its receipt."""

from pydantic import BaseModel

from sleuth.query import plans
from sleuth.query.clipping import clip

_POSITIONAL = ("name", "text", "n", "pattern", "glob", "file", "line", "kind", "rev")
_SEARCH_CHARS = 160


def describe(request: plans.Lookup) -> str:
    if isinstance(request, plans.Scopes):
        return clip(_plan(request.plan), 600)
    if isinstance(request, plans.Mentions):
        return clip(f"{_plan(request.plan)}.mentions()", 600)
    return clip(f"{_tree(request)}{request.op}({_arguments(request)})", 600)


def filter_words(request: plans.Lookup) -> str:
    """What the request's `where` steps ask for."""
    if not isinstance(request, plans.Scopes):
        return ""
    wheres = (s for s in request.plan.steps if isinstance(s, plans.Filter) and s.step == "where")
    values = (value for step in wheres for value in step.fields.values())
    return " ".join(str(list(v.values()) if isinstance(v, dict) else v) for v in values)


def _plan(plan: plans.Plan) -> str:
    calls = [f"{step.step}({_arguments(step)})" for step in plan.steps]
    if plan.start is not None:
        given = plan.start[0] if len(plan.start) == 1 else f"{len(plan.start)} scopes"
        calls.insert(0, f"scope({given})")
    return _tree(plan) + (".".join(calls) or "scope()")


def _tree(message: BaseModel) -> str:
    label = getattr(message, "tree", None)
    return f"In {label}, " if label else ""


def _arguments(message: BaseModel) -> str:
    if isinstance(message, plans.Filter):
        return ", ".join(f"{name}={value!r}" for name, value in message.fields.items())
    if isinstance(message, plans.Search):  # it may be the whole of a long question
        message = message.model_copy(update={"text": clip(message.text, _SEARCH_CHARS)})
    arguments = []
    for name, field in type(message).model_fields.items():
        value = getattr(message, name)
        if isinstance(value, plans.Plan):
            arguments.append(_plan(value))
        elif name not in ("op", "step", "tree") and value != field.default:
            is_option = isinstance(message, plans.History) and name != "file"
            is_positional = name in _POSITIONAL and not is_option
            arguments.append(repr(value) if is_positional else f"{name}={value!r}")
    return ", ".join(arguments)
