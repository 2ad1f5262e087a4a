from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import limits
from accounts.models import Account
from accounts.workspaces.rest.serializers import ModelSerializer, Serializer
from accounts.workspaces.rest.views import Routes, ViewSet
from warming import checks, health, levels, planner, ramps
from warming.models import Check, Health, LevelChange, Ramp


def _account(account_id: str) -> Account:
    return get_object_or_404(Account.listed(), pk=account_id)


class RampLevelSerializer(Serializer):
    daily_limit = serializers.IntegerField(min_value=1, max_value=ramps.HIGHEST_LIMIT)
    clean_days = serializers.IntegerField(
        min_value=1, max_value=ramps.MOST_CLEAN_DAYS, help_text="Needed to reach the next level."
    )


class RampSerializer(Serializer):
    levels = serializers.ListField(
        child=RampLevelSerializer(), max_length=ramps.MOST_LEVELS, help_text="Level 1 comes first."
    )


class _Ramps(ViewSet[Ramp]):
    model = Ramp
    area = "accounts"
    serializer_class = RampSerializer
    kind: str

    def show(self, request: Request) -> Response:
        return self.answer({"levels": ramps.levels(self.workspace.pk, self.kind)})

    def change(self, request: Request) -> Response:
        """`levels` replaces the whole ramp, and the new limits hold at once."""
        reader = RampSerializer(data=request.data)
        reader.is_valid(raise_exception=True)
        given = [ramps.Level(**level) for level in reader.validated_data["levels"]]
        levels.edit_ramp(self.workspace, self.kind, given, by=self.actor)
        return self.show(request)


class UserRamp(_Ramps):
    """The levels that every user account climbs."""

    kind = Account.Kind.USER


class BotRamp(_Ramps):
    """The levels for bots that you put on the ramp."""

    kind = Account.Kind.BOT


class RampProgressSerializer(Serializer):
    clean_days = serializers.IntegerField()
    days_needed = serializers.IntegerField()
    least_messages = serializers.IntegerField(help_text="What a day must send to count.")


class AccountLevelSerializer(Serializer):
    level = serializers.IntegerField(help_text="0: off the ramp, which only a bot can be.")
    daily_limit = serializers.IntegerField(read_only=True, allow_null=True)
    left_today = serializers.IntegerField(read_only=True, allow_null=True)
    progress = RampProgressSerializer(
        read_only=True, allow_null=True, help_text="Null off the ramp and at its top."
    )


class AccountLevel(ViewSet[Account]):
    """Where an account stands on its ramp."""

    model = Account
    area = "accounts"
    serializer_class = AccountLevelSerializer

    def show(self, request: Request, account_id: str) -> Response:
        account = _account(account_id)
        place: dict[str, Any] = {"level": account.level, "daily_limit": account.daily_limit}
        outlook = {"left_today": limits.left_today(account), "progress": planner.progress(account)}
        return self.answer(place | outlook)

    def change(self, request: Request, account_id: str) -> Response:
        account = _account(account_id)
        if "level" in (given := self.valid(AccountLevelSerializer)):
            levels.set_level(account, given["level"], by=self.actor)
        return self.show(request, account_id)


class LevelChangeSerializer(ModelSerializer[LevelChange]):
    detail = serializers.SerializerMethodField()

    class Meta:
        model = LevelChange
        fields = ["id", "from_level", "level", "daily_limit", "cause", "detail", "actor", "at"]

    def get_detail(self, change: LevelChange) -> str:
        return levels.explain(change)


class LevelChanges(mixins.ListModelMixin, ViewSet[LevelChange]):
    """An account's moves on the ramp, each with its cause."""

    model = LevelChange
    area = "accounts"
    serializer_class = LevelChangeSerializer

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        changes = _account(kwargs["account_id"]).level_changes.all()
        return self.page(changes, LevelChangeSerializer)


class HealthCauseSerializer(Serializer):
    code = serializers.CharField()
    points = serializers.IntegerField(help_text="Taken off 100.")
    detail = serializers.CharField()


class HealthSerializer(Serializer):
    health = serializers.IntegerField(min_value=0, max_value=100)
    causes = HealthCauseSerializer(many=True)


class AccountHealth(ViewSet[Health]):
    """An account's health score and what lowers it. It is worked out every minute."""

    model = Health
    area = "accounts"
    serializer_class = HealthSerializer

    def show(self, request: Request, account_id: str) -> Response:
        account = _account(account_id)
        return self.answer({"health": account.health, "causes": health.causes(account)})


class CheckSerializer(ModelSerializer[Check]):
    pending = serializers.BooleanField(help_text="Another check is on its way.")
    detail = serializers.SerializerMethodField()

    class Meta:
        model = Check
        fields = [
            "account",
            "pending",
            "checked_at",
            "result",
            "reason",
            "detail",
            "chats",
            "chats_lost",
        ]

    def get_detail(self, check: Check) -> str:
        return checks.explain(check)


class AccountCheck(ViewSet[Check]):
    """Checks an account: is its session alive, is it restricted, are its rights intact."""

    model = Check
    area = "accounts"
    serializer_class = CheckSerializer

    @action(["GET"], detail=False)
    def last(self, request: Request, account_id: str) -> Response:
        return self.answer(checks.of(_account(account_id)))

    @extend_schema(request=None, responses={202: CheckSerializer})
    def create(self, request: Request, account_id: str) -> Response:
        return self.answer(checks.request(_account(account_id), by=self.actor), status=202)


class ChecksRequestedSerializer(Serializer):
    accounts = serializers.ListField(child=serializers.IntegerField())


class AccountChecks(mixins.ListModelMixin, ViewSet[Check]):
    """The last check of each account."""

    model = Check
    area = "accounts"
    serializer_class = CheckSerializer
    filterset_fields = ["result"]

    def get_queryset(self) -> QuerySet[Check]:
        return Check.objects.exclude(account__state=Account.State.REMOVED)

    @extend_schema(request=None, responses={202: ChecksRequestedSerializer})
    def create(self, request: Request) -> Response:
        """Check every account that has a session."""
        asked = [check.account_id for check in checks.request_all(by=self.actor)]
        return self.answer({"accounts": asked}, ChecksRequestedSerializer, status=202)


_OF_ACCOUNT = "accounts/(?P<account_id>[0-9]+)"

routes: Routes = [
    ("ramps/user", UserRamp),
    ("ramps/bot", BotRamp),
    ("account-checks", AccountChecks),
    (f"{_OF_ACCOUNT}/level", AccountLevel),
    (f"{_OF_ACCOUNT}/level-changes", LevelChanges),
    (f"{_OF_ACCOUNT}/health", AccountHealth),
    (f"{_OF_ACCOUNT}/checks", AccountCheck),
]
