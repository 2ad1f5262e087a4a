from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from accounts.workspaces.models import Owned


class Template(Owned):
    """A message to start from. A campaign takes a copy, so changing this changes none."""

    name = models.CharField(_("name"), max_length=200)
    message = models.JSONField(_("message"))
    # Names that its message uses besides contact fields. A one-to-one message gives their values.
    variables = models.JSONField(_("variables"), default=list, blank=True)
    created_at = models.DateTimeField(_("created"), db_default=Now())

    class Meta:
        verbose_name = _("template")
        verbose_name_plural = _("templates")
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_template")]

    def __str__(self) -> str:
        return self.name
