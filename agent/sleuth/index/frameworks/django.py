"""Django and its REST framework."""

import re

from sleuth.index.frameworks.python import METHODS
from sleuth.index.linking import shapes as s

_NAMED_GROUP = re.compile(r"\(\?P<(\w+)>(?:\\.|\[[^\]]*\]|\([^()]*\)|[^()\\\[])*\)")


def readable(pattern: str) -> str:
    """A regular expression as a path: `^doc/(?P<pk>\\d+)/?$` is `doc/<pk>/`."""
    path = _NAMED_GROUP.sub(r"<\1>", pattern).removeprefix("^").removesuffix("$")
    return re.sub(r"\\([./-])", r"\1", path.removesuffix(r"\Z").replace("/?", "/"))


_GUARDS = ("authentication_classes", "permission_classes", "permission_required")
_DEFAULTS = "rest_framework.*{APIView,ViewSet}", "REST_FRAMEWORK", "DEFAULT_PERMISSION_CLASSES"
_VIEW_BASES = {
    **dict.fromkeys(("TemplateView", "ListView", "DetailView", "RedirectView"), "get"),
    **dict.fromkeys(("FormView", "CreateView", "UpdateView", "DeleteView"), "get post"),
    "CreateAPIView": "post",
    "ListAPIView": "get",
    "RetrieveAPIView": "get",
    "DestroyAPIView": "delete",
    "UpdateAPIView": "put patch",
    "ListCreateAPIView": "get post",
    "RetrieveUpdateAPIView": "get put patch",
    "RetrieveDestroyAPIView": "get delete",
    "RetrieveUpdateDestroyAPIView": "get put patch delete",
    "ObtainAuthToken": "post",
}
_VIEWSET_BASES = {
    "ModelViewSet": "list create retrieve update partial_update destroy",
    "ReadOnlyModelViewSet": "list retrieve",
    "ListModelMixin": "list",
    "CreateModelMixin": "create",
    "RetrieveModelMixin": "retrieve",
    "UpdateModelMixin": "update partial_update",
    "DestroyModelMixin": "destroy",
}
VERB_MEMBERS = tuple((verb.upper(), "", verb) for verb in ("get", "post", "put", "patch", "delete"))
_QUERY = "*.{objects,_default_manager}{,.*}"
_MANY = "all,filter,exclude,order_by,select_related,prefetch_related,annotate,distinct,only,defer,using,select_for_update,iterator"  # noqa: E501
_ONE = "get,create,first,last,latest,earliest"
_SIGNAL = "{django.dispatch.Signal,django.*signals.*}"
_TEST_CLIENT = "{django,rest_framework}.test.*{Client,client}"

RULES = (
    s.Listed("django.path", "django.urls.path", "urlpatterns", "django.*.include"),
    s.Listed(
        "django.re_path", "django.*urls.{re_path,url}", "urlpatterns", "django.*.include", readable
    ),
    s.Views(
        "django.view",
        "*.as_view",
        VERB_MEMBERS,
        inherited=_VIEW_BASES,
        guards=_GUARDS,
        defaults=_DEFAULTS,
    ),
    s.Methods(
        "django.methods",
        "django.views.decorators.http.{require_GET,require_POST,require_http_methods}",
    ),
    s.Methods("drf.api_view", "rest_framework.decorators.api_view"),
    s.Router("drf.router", "rest_framework.routers.{DefaultRouter,SimpleRouter}", role="part"),
    s.Views(
        "drf.router",
        "rest_framework.routers.*.register",
        actions=(
            ("GET", "/", "list"),
            ("POST", "/", "create"),
            ("GET", "<pk>/", "retrieve"),
            ("PUT", "<pk>/", "update"),
            ("PATCH", "<pk>/", "partial_update"),
            ("DELETE", "<pk>/", "destroy"),
        ),
        path=s.Arg(0, "prefix"),
        cls=s.Arg(1, "viewset"),
        inherited=_VIEWSET_BASES,
        extra="rest_framework.decorators.action",
        extra_arguments=(s.Arg(0, "methods"), s.Arg(1, "detail"), s.Arg(2, "url_path")),
        clean=readable,
        item="<pk>",
        guards=_GUARDS,
        defaults=_DEFAULTS,
    ),
    s.NoGuard("drf.action", "rest_framework.decorators.action"),
    s.NoGuard(
        "drf.schema",
        "{drf_spectacular,drf_yasg}.utils.{extend_schema,extend_schema_view,swagger_auto_schema}",
    ),
    s.Request("django.client", f"{_TEST_CLIENT}.{METHODS}", s.Arg(0, "path")),
    s.Settings("django.settings", "django.conf.settings", "settings.py", "INSTALLED_APPS"),
    s.Gives("django.orm", f"{_QUERY}.{{{_ONE}}}", "owner"),
    s.Gives("django.orm", f"{_QUERY}.{{{_MANY}}}", "owner", "instances"),
    s.Gives("django.orm", "django.shortcuts.get_object_or_404"),
    s.Gives("django.orm", "django.db.models.{ForeignKey,OneToOneField}"),
    s.NamesMembers(
        "django.orm",
        f"{_QUERY}.{{get,create,filter,exclude,update,get_or_create,update_or_create}}",
        "keywords",
    ),
    s.Runs("django.on_commit", "django.db.transaction.on_commit", s.FIRST),
    s.Registers("django.signal", f"{_SIGNAL}.connect", "signal", "owner", s.Arg(0, "receiver")),
    s.Registers("django.signal", "django.dispatch.receiver", "signal", s.FIRST),
    s.Sends("django.signal", f"{_SIGNAL}.{{send,send_robust,asend}}", "signal", "owner"),
    s.Subclass(
        "django.command",
        "django.core.management{,.base}.{BaseCommand,AppCommand,LabelCommand}",
        "command",
        "handle",
        r"management/commands/(?!base\.)([^_/][^/]*)\.py$",
        "Command",
    ),
    s.Sends("django.command", "django.core.management.call_command", "command"),
)
