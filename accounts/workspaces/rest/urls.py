import re

from django.http import HttpRequest, JsonResponse
from django.urls import path, re_path
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView
from rest_framework.routers import Route, SimpleRouter

from accounts.workspaces.rest import discovery, problems

app_name = "api"


class _Router(SimpleRouter):
    routes = [
        *SimpleRouter.routes,
        Route(r"^{prefix}/$", {"get": "show", "patch": "change"}, "{basename}", False, {}),
    ]


@csrf_exempt
def unknown_route(request: HttpRequest) -> JsonResponse:
    detail = _("There is no such route. Routes end with a slash, and /api/v1/docs/ lists them.")
    return problems.document(404, "unknown_route", detail)


_router = _Router()
for _prefix, _viewset in discovery.routes():
    _router.register(_prefix, _viewset, re.sub(r"/(\(.*?\)/)?", "-", _prefix))

urlpatterns = [
    *_router.urls,
    path("schema/", SpectacularJSONAPIView.as_view(), name="schema"),
    path("docs/", SpectacularSwaggerSplitView.as_view(url_name="api:schema"), name="docs"),
    re_path("", unknown_route),
]
