"""A webhook outlives the key that set its address, so staff are asked whether they know it."""

from django.db.models import Q

from accounts.workspaces.models import Event
from accounts.workspaces.rest.models import ApiKey
from accounts.workspaces.texts import gettext as _
from accounts.workspaces.webhooks import calls
from accounts.workspaces.webhooks.models import Endpoint


def alert(key: ApiKey) -> None:
    addressed = Q(kind="webhook.created") | Q(kind="webhook.changed", changes__has_key="url")
    its_doing = Event.objects.filter(addressed, actor=key.actor.label)
    message = _(
        "Webhook %(id)d still gets events, and an API key that is now revoked set its address. "
        "Delete it if you do not know that address."
    )
    for endpoint in Endpoint.objects.filter(enabled=True, pk__in=its_doing.values("subject_id")):
        calls.alert(endpoint, "revoked_key", message)
