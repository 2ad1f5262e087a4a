from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class SequencesConfig(AppConfig):
    name = "campaigns.sequences"
    verbose_name = _("Sequences")

    def ready(self) -> None:
        from campaigns.links import reactions
        from campaigns.sequences import contacts, editing, entering, leaving, tracking
        from messaging import inbound, links, media_files
        from messaging.audience import consent, dossier, erasure, segments, tags, timeline, topics
        from messaging.audience.imports import hooks as imports
        from messaging.inbox import keywords, rules

        consent.changed.register(entering.on_consent)
        tags.added.register(entering.on_tag)
        topics.joined.register(entering.on_topic)
        imports.enrolling.register(entering.on_import)
        keywords.sequence_wanted.register(entering.on_keyword)
        rules.sequences_offered.register(entering.offered)

        consent.changed.register(leaving.on_consent)
        inbound.message_received.register(leaving.on_message)
        inbound.button_pressed.register(leaving.on_press)
        links.rewriter_wanted.register(tracking.rewriter)
        reactions.clicked_without_campaign.register(leaving.on_click)

        segments.deleting.register(editing.keep_in_use)
        media_files.user_wanted.register(editing.carrying)
        erasure.erasing.register(contacts.forget)
        dossier.sections.register(contacts.export)
        timeline.entries.register(contacts.recent)
