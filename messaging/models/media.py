from typing import cast, get_args
from uuid import uuid4

from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from accounts.mtproto.requests import FileInfo, MediaKind
from accounts.workspaces.models import Owned


def media_path(media: "Media", _name: str) -> str:
    return f"media/{media.workspace_id}/{uuid4().hex}"


class Media(Owned):
    """A file that messages can carry."""

    kind = models.CharField(_("kind"), max_length=10, choices=[(k, k) for k in get_args(MediaKind)])
    file = models.FileField(_("file"), upload_to=media_path)
    name = models.CharField(_("name"), max_length=255)
    mime_type = models.CharField(_("type"), max_length=100)
    size = models.PositiveBigIntegerField(_("size"))
    width = models.PositiveIntegerField(default=0)
    height = models.PositiveIntegerField(default=0)
    duration = models.FloatField(default=0)
    created_at = models.DateTimeField(_("added"), db_default=Now())

    class Meta:
        verbose_name = _("media file")
        verbose_name_plural = _("media files")

    def __str__(self) -> str:
        return self.name

    @property
    def info(self) -> FileInfo:
        kind = cast("MediaKind", self.kind)
        shape = (self.width, self.height, self.duration)
        return FileInfo(kind, self.name, self.mime_type, self.size, *shape)


class Upload(Owned):
    """Telegram's copy of a file, for one account."""

    media = models.ForeignKey(Media, models.CASCADE, related_name="uploads", db_index=False)
    account = models.ForeignKey(Account, models.CASCADE, related_name="+")
    telegram_id = models.BigIntegerField()
    access_hash = models.BigIntegerField()
    file_reference = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["media", "account"], name="one_upload")]

    def __str__(self) -> str:
        return str(self.media)
