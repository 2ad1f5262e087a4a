from django.db import models


class Origin(models.Model):
    """The one row that says which database this data was last sending from."""

    fingerprint = models.TextField()
    # Stops moving in a copy, so there it tells when the copy was made.
    seen_at = models.DateTimeField()

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_origin")]

    def __str__(self) -> str:
        return self.fingerprint
