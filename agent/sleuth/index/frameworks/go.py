"""Go's `net/http`, gin and chi, and its libraries for commands."""

from sleuth.index.frameworks import grpc
from sleuth.index.linking import shapes as s

_GIN = "github.com/gin-gonic/gin"
_GIN_ROUTER = f"{_GIN}.{{Default,New,Engine,RouterGroup,IRouter,IRoutes}}{{,.*}}"
_CHI = "github.com/go-chi/chi{,/v5}"
_CHI_ROUTER = f"{_CHI}.{{NewRouter,NewMux,Router,Mux}}{{,.*}}"
_HTTP = "net/http{,.NewServeMux,.ServeMux}"

RULES = (
    s.Main("go.main", "", "main"),
    grpc.GO,
    s.Registers(
        "cobra.command",
        "github.com/spf13/cobra.Command",
        "command",
        s.Arg(keywords="Use"),
        s.Arg(keywords="Run RunE"),
    ),
    s.Registers(
        "cli.command",
        "github.com/urfave/cli{,/v2,/v3}.Command",
        "command",
        s.Arg(keywords="Name"),
        s.Arg(keywords="Action"),
    ),
    s.Router("http.mux", "net/http.{NewServeMux,ServeMux}"),
    s.Route("http.route", f"{_HTTP}.{{Handle,HandleFunc}}", handler=s.SECOND, member="ServeHTTP"),
    s.Request("http.request", "net/http{,/httptest}.NewRequest", s.SECOND, s.FIRST),
    s.Request("http.request", "net/http{,.Client}.{Get,Post}"),
    s.Router("gin.engine", f"{_GIN}.{{Default,New,Engine}}"),
    s.Router("gin.group", f"{_GIN}.{{RouterGroup,IRouter,IRoutes}}", role="part"),
    s.Router("gin.group", f"{_GIN_ROUTER}.Group", s.FIRST, "group", s.SECOND),
    s.Router("gin.group", f"{_GIN_ROUTER}.Use", None, "group", s.FIRST),
    s.Mount("gin.use", f"{_GIN_ROUTER}.Use", None, None, guards=s.FIRST),
    s.Route(
        "gin.route",
        f"{_GIN_ROUTER}.{{GET,POST,PUT,PATCH,DELETE,HEAD,OPTIONS,Any}}",
        handler=s.LAST,
        guards=s.SECOND,
    ),
    s.Router("chi.router", f"{_CHI}.{{NewRouter,NewMux,Mux}}"),
    s.Router("chi.router", f"{_CHI}.Router", role="part"),
    s.Router("chi.group", f"{_CHI_ROUTER}.With", None, "group", s.FIRST),
    s.Mount("chi.use", f"{_CHI_ROUTER}.Use", None, None, guards=s.FIRST),
    s.Mount("chi.mount", f"{_CHI_ROUTER}.{{Mount,Route}}"),
    s.Mount("chi.mount", f"{_CHI_ROUTER}.Group", prefix=None),
    s.Route(
        "chi.route",
        f"{_CHI_ROUTER}.{{Get,Post,Put,Patch,Delete,Head,Options,Handle,HandleFunc}}",
        handler=s.SECOND,
        member="ServeHTTP",
    ),
)
