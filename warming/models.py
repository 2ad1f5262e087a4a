from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from accounts.workspaces.models import Owned
from messaging.models import Mailing


class WarmedAccount(Account):
    """An account as the console's Warming pages show it."""

    class Meta:
        proxy = True
        verbose_name = _("account")
        verbose_name_plural = _("accounts")


class Ramp(Owned):
    """A workspace's levels for one kind of account. With no row, the defaults hold."""

    kind = models.CharField(_("kind"), max_length=4, choices=Account.Kind)
    # Lowest first, each as [daily limit, clean days].
    levels = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "kind"], name="one_ramp")]

    def __str__(self) -> str:
        return self.get_kind_display()


class LevelChange(Owned):
    class Cause(models.TextChoices):
        JOINED = "joined", _("Joined the ramp")
        CLEAN_DAYS = "clean_days", _("Clean days")
        COOLDOWN = "cooldown", _("Cooldown")
        STOPS = "stops", _("Stops and blocks")
        STAFF = "staff", _("Set by staff")
        RAMP_EDITED = "ramp_edited", _("Ramp edited")

    account = models.ForeignKey(Account, models.CASCADE, related_name="level_changes")
    from_level = models.PositiveSmallIntegerField(_("from level"))
    level = models.PositiveSmallIntegerField(_("level"))
    daily_limit = models.PositiveIntegerField(_("daily limit"), null=True)
    cause = models.CharField(_("cause"), max_length=11, choices=Cause)
    # The numbers in its explanation, which is put in words in the reader's language.
    figures = models.JSONField(default=dict)
    actor = models.CharField(_("by"), max_length=200, blank=True)
    at = models.DateTimeField(_("when"), default=timezone.now)

    def __str__(self) -> str:
        return f"{self.from_level} → {self.level}"


class Departure(Owned):
    """A stop or block that followed a delivery. It holds no personal data."""

    account = models.ForeignKey(Account, models.CASCADE, related_name="departures", db_index=False)
    mailing = models.ForeignKey(Mailing, models.CASCADE, related_name="departures")
    # Unique, so that someone who stops and then blocks counts once.
    delivery_id = models.BigIntegerField(unique=True)
    variant = models.PositiveSmallIntegerField(default=0)
    blocked = models.BooleanField()
    sent_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["account", "sent_at"], name="departure_of_account")]

    def __str__(self) -> str:
        return f"#{self.delivery_id}"


class SelfPause(Owned):
    """A mailing paused itself. What it had done when staff resumed it is not held against it."""

    mailing = models.OneToOneField(Mailing, models.CASCADE, related_name="self_pause")
    resumed_at = models.DateTimeField(null=True)
    sent = models.BigIntegerField(default=0)
    errors = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return str(self.mailing)


class Health(Owned):
    """What an account's stored score was made of."""

    account = models.OneToOneField(Account, models.CASCADE, related_name="health_record")
    causes = models.JSONField(default=list)

    def __str__(self) -> str:
        return str(self.account)


class OpenCooldown(Owned):
    """A cooldown that staff have been told of, and whose end is still to be announced."""

    account = models.OneToOneField(Account, models.CASCADE, related_name="open_cooldown")

    def __str__(self) -> str:
        return str(self.account)


class Check(Owned):
    """An account's last check, and the next if one is wanted."""

    class Result(models.TextChoices):
        OK = "ok", _("In order")
        RIGHTS_LOST = "rights_lost", _("Rights lost")
        RESTRICTED = "restricted", _("Restricted")
        FROZEN = "frozen", _("Frozen")
        BANNED = "banned", _("Banned")
        LOGGED_OUT = "logged_out", _("Logged out")
        NO_ANSWER = "no_answer", _("No answer")

    account = models.OneToOneField(Account, models.CASCADE, related_name="last_check")
    due_at = models.DateTimeField(null=True)
    checked_at = models.DateTimeField(_("checked"), null=True)
    result = models.CharField(_("result"), max_length=11, choices=Result, blank=True)
    reason = models.CharField(_("reason"), max_length=100, blank=True)
    chats = models.PositiveIntegerField(_("chats where it may post"), default=0)
    chats_lost = models.PositiveIntegerField(_("chats lost since the check before"), default=0)
    # Telegram marked the account as restricted when it last answered.
    flagged = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="check_due")
        ]

    def __str__(self) -> str:
        return self.get_result_display()

    @property
    def pending(self) -> bool:
        return self.due_at is not None
