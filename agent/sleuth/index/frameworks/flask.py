"""Flask, and Quart, which has the same interface."""

from sleuth.index.frameworks.python import METHODS
from sleuth.index.linking import shapes as s

_ROUTER = "{flask,quart}.*{Flask,Quart,Blueprint}"
_RULE, _METHODS = s.Arg(0, "rule"), s.Arg(keywords="methods")
_PREFIX = s.Arg(keywords="url_prefix")

RULES = (
    s.Router("flask.app", "{flask,quart}{,.app}.{Flask,Quart}"),
    s.Router("flask.blueprint", "{flask,quart}{,.blueprints}.Blueprint", _PREFIX, "part"),
    s.Mount("flask.blueprint", f"{_ROUTER}.register_blueprint", s.FIRST, _PREFIX, True),
    s.Route("flask.route", f"{_ROUTER}.route", _RULE, methods=_METHODS, default="GET"),
    s.Route("flask.route", f"{_ROUTER}.{METHODS}", _RULE),
    s.Route(
        "flask.route", f"{_ROUTER}.add_url_rule", _RULE, s.Arg(2, "view_func"), _METHODS, "GET"
    ),
    s.Registers("flask.command", f"{_ROUTER}.cli.command", "command", s.FIRST),
    s.Request("flask.client", f"{{flask,quart}}.*{{test_client,FlaskClient}}.{METHODS}"),
    s.Request("flask.client", f"werkzeug.test.Client.{METHODS}"),
)
