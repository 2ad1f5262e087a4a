from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from accounts.workspaces.models import Owned


class Field(Owned):
    """A custom field. Each contact's value is in its `fields`, under `key`."""

    class Kind(models.TextChoices):
        TEXT = "text", _("Text")
        NUMBER = "number", _("Number")
        BOOLEAN = "boolean", _("Yes or no")
        DATE = "date", _("Date")

    key = models.CharField(
        _("key"), max_length=40, help_text=_("Its name in messages and files, such as plan_name.")
    )
    label = models.CharField(_("label"), max_length=100, blank=True)
    kind = models.CharField(_("type"), max_length=7, choices=Kind, default=Kind.TEXT)
    # Deleted. The row stays until its values are gone from the contacts up to the last id.
    retired = models.BooleanField(default=False, db_default=False, editable=False)
    purged_to = models.BigIntegerField(default=0, db_default=0, editable=False)

    class Meta:
        verbose_name = _("field")
        verbose_name_plural = _("fields")
        constraints = [models.UniqueConstraint(fields=["workspace", "key"], name="one_field")]

    def __str__(self) -> str:
        return self.label or self.key


class Segment(Owned):
    """A saved filter over contacts."""

    name = models.CharField(_("name"), max_length=100)
    tree = models.JSONField(_("conditions"))
    created_at = models.DateTimeField(_("created"), db_default=Now())

    class Meta:
        verbose_name = _("segment")
        verbose_name_plural = _("segments")
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_segment")]

    def __str__(self) -> str:
        return self.name
