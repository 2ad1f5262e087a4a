"""The page that a tracked link leads to."""

import logging
import re

from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, HttpResponseNotFound, HttpResponseRedirect
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from accounts.workspaces.scoping import everywhere, within
from campaigns.links import reactions, tokens
from campaigns.links.utm import Tagger

log = logging.getLogger(__name__)

# Cubot makes phones.
_ROBOT = re.compile(
    r"(?<!cu)bot\b|crawler|spider|preview|facebookexternalhit|^whatsapp/", re.IGNORECASE
)
_PURPOSES = ("Sec-Purpose", "Purpose", "X-Purpose", "X-Moz")


@csrf_exempt
@never_cache
@require_safe
def follow(request: HttpRequest, token: str, packed: str = "") -> HttpResponse:
    with everywhere():
        found = tokens.verify(token, packed)
    if found is None:
        text = _("This link is not valid. Check that it was copied whole.")
        return HttpResponseNotFound(text, content_type="text/plain; charset=utf-8")
    link, delivery_id, url = found
    if _is_person(request):
        try:
            with within(link.workspace_id):
                reactions.record_click(link, delivery_id)
        except DatabaseError as error:
            # Arriving matters more than being counted.
            log.warning("A click on link %d was lost: %s", link.pk, type(error).__name__)
    headers = {"Referrer-Policy": "no-referrer", "X-Robots-Tag": "noindex, nofollow"}
    tagged = Tagger(link.campaign.utm if link.campaign else {})
    return HttpResponseRedirect(tagged(url), headers=headers)


def _is_person(request: HttpRequest) -> bool:
    ahead_of_time = any(name in request.headers for name in _PURPOSES)
    robot = _ROBOT.search(request.headers.get("User-Agent", ""))
    return request.method == "GET" and not ahead_of_time and not robot
