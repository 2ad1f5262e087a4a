"""A courier is a thread that serves one endpoint for as long as it has calls due.

Couriers run beside the worker's own threads and hold no database connection while they wait, so
a slow endpoint takes nothing from a job or from another endpoint. One that dies loses only its
hold, which lapses: its calls are still pending, and are made again.
"""

import logging
import threading
from contextlib import closing
from datetime import datetime, timedelta

from django.conf import settings
from django.db import connection

from accounts.workspaces import alerts, sql
from accounts.workspaces.jobs import OUTAGES
from accounts.workspaces.queues import shutting_down
from accounts.workspaces.quota import neighbours
from accounts.workspaces.scoping import within
from accounts.workspaces.texts import gettext as _
from accounts.workspaces.webhooks import calls, sender, signing, throttle
from accounts.workspaces.webhooks.models import Endpoint

log = logging.getLogger(__name__)

_MOST_COURIERS = 200
_THREAD_NAME = "webhook-courier"
_BATCH = 200
#: After a full batch of failures. It keeps a dead endpoint's backlog from being run through.
_REST = timedelta(seconds=10)

UNSERVED = """
SELECT id FROM webhooks_endpoint endpoint
WHERE enabled AND held_until <= now() AND (
    SELECT true FROM webhooks_call
    WHERE endpoint_id = endpoint.id AND status = 'pending'
      AND bulk IN (false, true) AND due_at <= now()
    ORDER BY bulk, due_at LIMIT 1
)
"""

_CLAIM = f"""
UPDATE webhooks_endpoint SET held_until = now() + %(hold)s
WHERE id = ANY(ARRAY(
    {UNSERVED}
    ORDER BY held_until LIMIT %(most)s FOR UPDATE SKIP LOCKED
))
RETURNING workspace_id, id, held_until
"""

_HOLD = """
UPDATE webhooks_endpoint SET held_until = now() + %(hold)s
WHERE id = %(id)s AND held_until = %(ours)s RETURNING held_until
"""


def _hold() -> timedelta:
    return timedelta(seconds=sender.STARTING_SECONDS + settings.WEBHOOK_SECONDS + 10)


def dispatch() -> list[threading.Thread]:
    """Start a courier for each endpoint that needs one, and wait for none."""
    running = sum(thread.name == _THREAD_NAME for thread in threading.enumerate())
    claims = sql.rows(_CLAIM, {"hold": _hold(), "most": max(0, _MOST_COURIERS - running)})
    threads = [threading.Thread(target=_Courier(*claim).run, name=_THREAD_NAME) for claim in claims]
    for thread in threads:
        thread.start()
    return threads


class _Courier:
    def __init__(self, workspace_id: int, endpoint_id: int, held_until: datetime) -> None:
        self._workspace_id = workspace_id
        self._endpoint_id = endpoint_id
        self._held_until = held_until

    def run(self) -> None:
        try:
            with within(self._workspace_id):
                self._hold_for(self._serve())
        except OUTAGES as error:
            log.warning("Webhook %d met an outage: %s", self._endpoint_id, type(error).__name__)
        except Exception:
            log.exception("Webhook %d could not be served.", self._endpoint_id)
        finally:
            connection.close()

    def _serve(self) -> timedelta:
        """Returns how long to leave the endpoint alone."""
        endpoint = self._renew()
        if endpoint is None:
            return timedelta()
        if not signing.is_readable(endpoint):
            message = _(
                "The secret of webhook %(id)d can no longer be read. Rotate it, or ask the "
                "operator to put back the key that is missing from PREGON_KEYS."
            )
            calls.alert(endpoint, "secret", message)
            return _REST
        alerts.resolve(endpoint.alert_key("secret"))
        with closing(sender.Poster(endpoint.url)) as poster:
            return self._serve_through(poster, endpoint)

    def _serve_through(self, poster: sender.Poster, endpoint: Endpoint | None) -> timedelta:
        before = throttle.Reading.now()
        while endpoint and endpoint.url == poster.url and (batch := calls.due(endpoint, _BATCH)):
            connection.close()
            attempts = poster.post(batch, signing.Signer(endpoint))
            calls.record(endpoint, attempts)
            if len(batch) == _BATCH:
                if attempts and not any(attempt.delivered for attempt in attempts):
                    return _REST
                before = self._make_way(before)
            endpoint = self._renew()
        return timedelta()

    def _renew(self) -> Endpoint | None:
        """The endpoint as it now is, while this courier should go on."""
        if shutting_down.is_set() or not self._hold_for(_hold()):
            return None
        return Endpoint.objects.filter(pk=self._endpoint_id, enabled=True).first()

    def _hold_for(self, hold: timedelta) -> bool:
        held = sql.rows(_HOLD, {"hold": hold, "id": self._endpoint_id, "ours": self._held_until})
        if held:
            self._held_until = held[0][0]
        return bool(held)

    def _make_way(self, before: throttle.Reading) -> throttle.Reading:
        """For sending, and for other workspaces."""
        after = throttle.Reading.now()
        connection.close()
        rest = neighbours.rest_after(self._workspace_id, "webhooks", after.own - before.own)
        shutting_down.wait(max(rest, throttle.pause_between(before, after)))
        # The pause counts towards the next reading of idleness, but other jobs' use of it does not.
        return after._replace(own=throttle.Reading.now().own)
