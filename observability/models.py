"""What processes tell each other about themselves. None of it belongs to a workspace."""

from django.db import models


class Total(models.Model):
    """A number that only grows, to which every process adds."""

    metric = models.CharField(max_length=60)
    label = models.CharField(max_length=60)
    # In a histogram, a bucket's upper bound or `sum`.
    part = models.CharField(max_length=20)
    value = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint("metric", "label", "part", name="one_total_each")]

    def __str__(self) -> str:
        return f"{self.metric} {self.label} {self.part}"


class Heartbeat(models.Model):
    """When beat last ticked, or a queue's job last ran, by the database's clock."""

    name = models.CharField(max_length=40, primary_key=True)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class Notice(models.Model):
    """An alert's email has gone to this address, so a retry for the others leaves it out."""

    alert = models.ForeignKey("workspaces.Alert", models.CASCADE, related_name="+")
    address = models.EmailField()

    class Meta:
        constraints = [models.UniqueConstraint("alert", "address", name="one_notice_each")]

    def __str__(self) -> str:
        return f"alert {self.alert_id}"
