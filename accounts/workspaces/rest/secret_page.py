"""The console page that shows a new secret, once."""

from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.utils.cache import add_never_cache_headers
from django_stubs_ext import StrOrPromise

from accounts.workspaces.console import render


def show_secret(request: HttpRequest, owner: Model, secret: str, use: StrOrPromise) -> HttpResponse:
    """It answers the POST itself: a redirect would have to keep the secret somewhere."""
    context = {"title": str(owner), "object": owner, "secret": secret, "use": use}
    response = render(request, "rest/secret.html", context)
    add_never_cache_headers(response)
    return response
