"""Express."""

from sleuth.index.linking import shapes as s

_ROUTER = "express{,.Router,.Express,.Application}{,.use}"
_METHODS = "{get,post,put,patch,delete,head,options,all}"

RULES = (
    s.Router("express.app", "express"),
    s.Router("express.app", "express.{Express,Application}"),
    s.Router("express.router", "express.Router", role="part"),
    s.Router("express.route", f"{_ROUTER}.route", s.FIRST, "group"),
    # These return their receiver, so that calls can be chained.
    s.Router("express.route", f"{_ROUTER}{{,.*}}.{{use,{_METHODS[1:]}", role="group"),
    s.Mount("express.use", f"{_ROUTER}{{,.*}}.use", guards=s.FIRST),
    s.Route("express.route", f"{_ROUTER}.route{{,.*}}.{_METHODS}", None, s.LAST, guards=s.FIRST),
    s.Route(
        "express.route", f"{_ROUTER}{{,.{_METHODS}*}}.{_METHODS}", s.FIRST, s.LAST, guards=s.SECOND
    ),
)
