from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils.translation import gettext_lazy as _

from accounts.workspaces.models.tenancy import Owned


class User(AbstractUser):
    """Someone who logs in to the console. A superuser is an operator, and sees all workspaces."""


class Membership(Owned):
    class Role(models.TextChoices):
        OWNER = "owner", _("Owner")
        EDITOR = "editor", _("Editor")
        AGENT = "agent", _("Agent")
        VIEWER = "viewer", _("Viewer")

    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(_("role"), max_length=10, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "user", name="one_role_each")]

    def __str__(self) -> str:
        return str(self.user)
