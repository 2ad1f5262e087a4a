"""Keeps a file from being deleted while a campaign or a template may still send it."""

from django.db.models import Q

from campaigns.models import Campaign, Template
from messaging.media_files import carried_in
from messaging.models import Media


def user_of(media: Media) -> Campaign | Template | None:
    in_variant = Q(variants__contains=[{"media": [{"id": media.pk}]}])
    live = ~Q(status__in=Campaign.OVER)
    uses = live & (carried_in(media) | in_variant) | carried_in(media, "proposed_edit__message")
    return (
        Campaign.objects.filter(uses).first() or Template.objects.filter(carried_in(media)).first()
    )
