"""Messages kept for reuse."""

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from accounts.workspaces import events
from accounts.workspaces.actors import Actor
from accounts.workspaces.errors import Conflict, Refusal
from campaigns import checks
from campaigns.models import Template
from messaging import composing
from messaging.content import Message


def save(
    template: Template, *, by: Actor, name: str | None = None, message: Message | None = None
) -> Template:
    """Give `Template(workspace=…)` to make one."""
    template.name = checks.name(template.name if name is None else name)
    if message is not None:
        composing.check(message)
        template.message = message.to_json()
    if not template.message:
        raise Refusal(_("Give it a message."), code="required", field="message")
    kind = "template.changed" if template.pk else "template.created"
    try:
        with transaction.atomic():
            template.save()
            events.record(kind, template, by=by, name=template.name)
    except IntegrityError:
        raise Conflict(_("A template has this name."), code="exists", field="name") from None
    return template


@transaction.atomic
def delete(template: Template, *, by: Actor) -> None:
    events.record("template.deleted", template, by=by, name=template.name)
    template.delete()
