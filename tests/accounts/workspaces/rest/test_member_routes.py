import pytest
from django_otp.plugins.otp_totp.models import TOTPDevice

from accounts.workspaces.access import invitations
from accounts.workspaces.models import Event, Invitation, Membership, User
from tests.support.api import Api, problem

ANA = {"email": "Ana@example.org", "role": "agent"}


def member(workspace, name, role):
    user = User.objects.create(username=name, email=f"{name}@example.org")
    return Membership.objects.create(workspace=workspace, user=user, role=role)


def opened(link):
    return invitations.find(link.rstrip("/").rpartition("/")[2])


def test_members_are_listed_with_their_role_and_second_factor(api, workspace):
    TOTPDevice.objects.create(user=member(workspace, "olga", "owner").user, confirmed=True)
    member(workspace, "vera", "viewer")

    listed = [(each["email"], each["role"], each["two_factor"]) for each in api.every("members/")]

    assert listed == [("olga@example.org", "owner", True), ("vera@example.org", "viewer", False)]
    assert [each["username"] for each in api.every("members/?role=viewer")] == ["vera"]


def test_a_key_changes_a_role_and_removes_a_member_on_the_record(api, workspace):
    path = f"members/{member(workspace, 'vera', 'viewer').pk}/"

    assert api.patch(path, {"role": "editor"}).json()["role"] == "editor"
    assert api.delete(path).status_code == 204

    assert not Membership.objects.exists()
    recorded = Event.objects.filter(actor__contains=api.key.prefix).order_by("id")
    assert [event.kind for event in recorded] == ["membership.role_changed", "membership.removed"]


def test_the_last_owner_stays(api, workspace):
    path = f"members/{member(workspace, 'olga', 'owner').pk}/"

    assert problem(api.patch(path, {"role": "editor"}), 409) == ("role", "last_owner")
    assert problem(api.delete(path), 409) == ("role", "last_owner")
    assert api.patch(path, api.get(path).json()).json()["role"] == "owner"


def test_no_key_makes_an_owner(api, workspace):
    path = f"members/{member(workspace, 'vera', 'viewer').pk}/"

    assert problem(api.patch(path, {"role": "owner"})) == ("role", "owner_by_key")
    assert problem(api.post("invitations/", ANA | {"role": "owner"})) == ("role", "owner_by_key")


def test_an_invitation_is_emailed_once_and_its_link_shown_once(api, settings, mailoutbox):
    settings.EMAIL_HOST = "mail.test"

    first = api.post("invitations/", ANA, HTTP_IDEMPOTENCY_KEY="ana").json()
    repeat = api.post("invitations/", ANA, HTTP_IDEMPOTENCY_KEY="ana").json()

    assert repeat == first
    assert first["emailed"]
    assert [(mail.to, first["link"] in mail.body) for mail in mailoutbox] == [
        (["ana@example.org"], True)
    ]
    assert opened(first["link"]).role == "agent"
    assert ["link" in each for each in api.every("invitations/")] == [False]


def test_a_link_stops_working_when_replaced_or_withdrawn(api):
    old, new = (api.post("invitations/", ANA).json() for _ in range(2))
    assert not new["emailed"]
    assert opened(old["link"]) is None
    assert opened(new["link"])

    assert api.delete(f"invitations/{new['id']}/").status_code == 204
    assert opened(new["link"]) is None


@pytest.mark.parametrize(
    ("change", "status", "error"),
    [
        ({"email": "ana"}, 400, ("email", "invalid")),
        ({"email": f"{'a' * 150}@example.org"}, 400, ("email", "max_length")),
        ({"role": "boss"}, 400, ("role", "invalid_choice")),
        ({"email": "VERA@example.org"}, 409, ("email", "already_member")),
    ],
)
def test_a_bad_invitation_is_refused(api, workspace, change, status, error):
    member(workspace, "vera", "viewer")

    assert problem(api.post("invitations/", ANA | change), status) == error
    assert not Invitation.objects.exists()


def test_members_have_scopes_of_their_own(workspace):
    reader = Api(workspace, scopes=["members:read"])

    assert reader.get("invitations/").status_code == 200
    assert problem(reader.post("invitations/", ANA), 403)[1] == "missing_scope"
    assert Api(workspace, scopes=["workspace:write"]).get("members/").status_code == 403
