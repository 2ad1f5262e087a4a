from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from accounts.workspaces.models import Owned
from messaging.audience.models.consent import Topic
from messaging.audience.models.destinations import Contact


class Link(Owned):
    """A deep link to a bot, and what it gives to whoever subscribes through it."""

    account = models.ForeignKey(Account, models.CASCADE, related_name="+", verbose_name=_("bot"))
    tags = ArrayField(models.TextField(), default=list, blank=True, verbose_name=_("tags"))
    topics = models.ManyToManyField(Topic, blank=True, related_name="+", verbose_name=_("topics"))
    wording = models.TextField(
        _("wording shown"),
        blank=True,
        help_text=_("What people read beside the link. It is kept as proof of their consent."),
    )
    created_at = models.DateTimeField(_("created"), db_default=Now())

    class Meta:
        abstract = True

    def address(self, payload: str) -> str:
        return f"https://t.me/{self.account.username}?start={payload}"


class SourceLink(Link):
    """A sign-up link for anyone, to print or publish."""

    source = models.CharField(
        _("source"), max_length=64, help_text=_("Where the link is shown, such as shop-window.")
    )

    class Meta:
        verbose_name = _("sign-up link")
        verbose_name_plural = _("sign-up links")
        constraints = [models.UniqueConstraint(fields=["account", "source"], name="one_source")]

    def __str__(self) -> str:
        return self.source

    @property
    def url(self) -> str:
        return self.address(self.source)


class SignupLink(Link):
    """A sign-up link for one of the customer's users. Only its token's hash is kept."""

    digest = models.CharField(max_length=64, unique=True)
    external_id = models.CharField(_("your id"), max_length=200, blank=True, db_index=True)
    expires_at = models.DateTimeField(_("expires"), db_index=True)
    used_at = models.DateTimeField(_("used"), null=True)
    contact = models.ForeignKey(Contact, models.CASCADE, null=True, related_name="+")

    class Meta:
        verbose_name = _("personal sign-up link")
        verbose_name_plural = _("personal sign-up links")

    def __str__(self) -> str:
        return f"#{self.pk}"


class ForwardedUpdate(Owned):
    """A Bot API update that a send-only account has taken in already."""

    account = models.ForeignKey(Account, models.CASCADE, related_name="+", db_index=False)
    update_id = models.BigIntegerField()
    received_at = models.DateTimeField(db_default=Now(), db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["account", "update_id"], name="forwarded_once")
        ]

    def __str__(self) -> str:
        return str(self.update_id)
