from django.db import models
from django.db.models.functions import Now

from accounts.workspaces.models import Owned


class ErasedPerson(Owned):
    """All that is left of someone: a keyed hash of their Telegram id."""

    digest = models.BinaryField()
    erased_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "digest"], name="erased_once")]

    def __str__(self) -> str:
        return f"#{self.pk}"


class HashKey(Owned):
    """The key of a workspace's hashes, sealed twice: either copy restores the other."""

    under_vault_key = models.BinaryField()
    under_secret_key = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace"], name="one_hash_key")]

    def __str__(self) -> str:
        return f"#{self.pk}"
