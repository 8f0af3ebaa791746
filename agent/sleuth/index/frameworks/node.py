"""The platform's `fetch` and events, and the common HTTP clients."""

from sleuth.index.linking import shapes as s

METHODS = "{get,post,put,patch,delete,head,options}"
_EMITTER = "events{,.EventEmitter}"

RULES = (
    s.EntryPoints("node.bin", ""),
    s.Request("fetch", "globalThis.fetch", methods=s.Arg(1, member="method")),
    s.Gives("url", "globalThis.URL", form="text"),
    s.Gives("url", "globalThis.URL.toString", "owner", "text"),
    s.Request("axios.request", f"axios{{,.create,.AxiosInstance}}.{METHODS}", has_base=True),
    s.Request("axios.request", "axios", s.Arg(0, member="url"), s.Arg(0, member="method"), True),
    s.Request("supertest.request", f"supertest{{,.agent}}.{METHODS}"),
    s.Registers(
        "node.event", f"{_EMITTER}.{{on,once,addListener}}", "signal", s.FIRST, s.SECOND, True
    ),
    s.Sends("node.event", f"{_EMITTER}.emit", per_owner=True),
)
