from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class ChatsConfig(AppConfig):
    name = "messaging.audience.chats"
    verbose_name = _("Chats")
