"""React's wrappers, Next.js's routes, and the stores of Zustand and Pinia."""

import re

from sleuth.index.linking import shapes as s

_VERBS = {verb: verb for verb in ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")}


def _url(folders: str) -> str:
    """Groups, as `(shop)`, and slots, as `@side`, are no part of the URL."""
    return re.sub(r"/(?:\([^/]*\)|@[^/]*)(?=/|$)|/index$", "", folders)


RULES = (
    s.Gives("react.memo", "react.{memo,forwardRef}", form="same"),
    s.Gives("react.lazy", "react.lazy", form="default export"),
    s.Gives("next.dynamic", "next/dynamic", form="default export"),
    s.Gives("redux.connect", "react-redux.connect", form="same", curried=True),
    s.Gives("mobx.observer", "mobx-react{,-lite}.observer", form="same"),
    s.Gives(
        "zustand.middleware", "zustand/middleware{,/immer}.{persist,devtools,immer}", form="same"
    ),
    s.Store("zustand.store", "zustand.{create,createStore}"),
    s.Store("zustand.store", "zustand.*.getState"),
    s.Store("pinia.store", "pinia.defineStore", s.SECOND, ("actions", "getters")),
    s.FileRoutes("next.route", "next", r"(?:^|/)app(/.*)?/route\.[jt]s$", _VERBS, _url),
    s.FileRoutes("next.page", "next", r"(?:^|/)app(/.*)?/page\.[jt]sx?$", {"default": "GET"}, _url),
    s.FileRoutes("next.api", "next", r"(?:^|/)pages(/api/.*)\.[jt]s$", {"default": "ANY"}, _url),
    s.FileRoutes(
        "next.page", "next", r"(?:^|/)pages(/(?!api/|_).*)\.[jt]sx?$", {"default": "GET"}, _url
    ),
)
