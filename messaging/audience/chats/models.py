from typing import Any, ClassVar, Self

from django.db import models
from django.utils.translation import gettext_lazy as _
from django_scopes import ScopedManager

from accounts.models import Account
from accounts.workspaces.models import Owned
from messaging.audience.models import Destination


class _Chats(models.Manager[Any]):
    def get_queryset(self) -> models.QuerySet[Any]:
        return super().get_queryset().exclude(kind=Destination.Kind.PERSON)


class Chat(Destination):
    objects: ClassVar[models.Manager[Self]] = ScopedManager(_Chats, workspace="workspace")

    class Meta:
        proxy = True
        verbose_name = _("chat")
        verbose_name_plural = _("chats")


class Rights(Owned):
    """What Telegram last said that an account may do in a chat."""

    account = models.ForeignKey(Account, models.CASCADE, related_name="rights", db_index=False)
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="rights")
    access_hash = models.BigIntegerField(default=0)
    can_post = models.BooleanField(_("can post"), default=False)
    can_post_stories = models.BooleanField(_("can post Stories"), default=False)
    slow_mode_seconds = models.PositiveIntegerField(_("slow mode in seconds"), default=0)
    next_send_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["account", "chat"], name="one_rights_row")]

    def __str__(self) -> str:
        return f"{self.account} in {self.chat}"
