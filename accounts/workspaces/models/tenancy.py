from typing import TYPE_CHECKING, ClassVar, Self, TypeVar

from django.db import models
from django.utils.translation import gettext_lazy as _
from django_scopes import ScopedManager

M = TypeVar("M", bound=models.Model)

# django-scopes makes its manager's class at run time, where the type checker cannot follow.
if TYPE_CHECKING:
    from django.db.models import Manager as _Manager
else:
    _Manager = type(ScopedManager(workspace="workspace"))


class Scoped(_Manager[M]):
    """Gives only the rows of the workspace in scope."""


class Plan(models.Model):
    """What a workspace may use. An empty limit is no limit."""

    name = models.CharField(_("name"), max_length=100, unique=True)
    monthly_messages = models.PositiveBigIntegerField(_("messages a month"), null=True, blank=True)
    contacts = models.PositiveIntegerField(_("contacts"), null=True, blank=True)
    accounts = models.PositiveIntegerField(_("accounts"), null=True, blank=True)

    class Meta:
        verbose_name = _("plan")
        verbose_name_plural = _("plans")

    def __str__(self) -> str:
        return self.name


class Workspace(models.Model):
    name = models.CharField(_("name"), max_length=100)
    plan = models.ForeignKey(Plan, models.PROTECT, null=True, blank=True, verbose_name=_("plan"))
    timezone = models.CharField(
        _("time zone"),
        max_length=64,
        default="UTC",
        help_text=_("For contacts who have no time zone of their own."),
    )
    quiet_from = models.TimeField(_("quiet hours start"), null=True, blank=True)
    quiet_until = models.TimeField(_("quiet hours end"), null=True, blank=True)
    frequency_cap = models.PositiveSmallIntegerField(
        _("frequency cap"),
        null=True,
        blank=True,
        help_text=_("The most broadcasts that one contact gets in the cap's period."),
    )
    frequency_hours = models.PositiveSmallIntegerField(_("cap's period in hours"), default=24)
    requires_approval = models.BooleanField(_("a second person approves campaigns"), default=False)
    requires_two_factor = models.BooleanField(
        _("members must use two-factor login"), default=False, db_default=False
    )
    created_at = models.DateTimeField(_("created"), auto_now_add=True)

    class Meta:
        verbose_name = _("workspace")
        verbose_name_plural = _("workspaces")

    def __str__(self) -> str:
        return self.name


class Owned(models.Model):
    """A workspace's data. `objects` refuses to run outside a scope."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", editable=False)

    objects: ClassVar[Scoped[Self]] = Scoped()

    class Meta:
        abstract = True
