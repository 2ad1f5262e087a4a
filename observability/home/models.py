from django.db import models

from accounts.workspaces.models import Owned


class Sample(Owned):
    """A workspace's totals when they were last read in one hour."""

    hour = models.DateTimeField()
    # Since the workspace began. An hour's messages are the rise over the sample before it.
    sent = models.BigIntegerField()
    subscribers = models.BigIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "hour", name="one_sample_an_hour")]

    def __str__(self) -> str:
        return self.hour.isoformat()
