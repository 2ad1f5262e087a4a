import pytest

from accounts.workspaces.errors import OverPlan, Refusal
from accounts.workspaces.models import Alert, Plan
from messaging.audience import contacts, fields, tags, tasks
from messaging.audience.models import Contact, Field
from tests.support.api import problem
from tests.support.audience import Visitor


@pytest.fixture
def path(api, ann):
    for key, kind in [("plan", "text"), ("spent", "number"), ("vip", "boolean"), ("due", "date")]:
        assert api.post("fields/", {"key": key, "kind": kind}).status_code == 201
    return f"contacts/{ann.say('/start').contact.pk}/"


def test_values_are_stored_in_their_fields_type(api, path):
    given = {"plan": 7, "spent": " 12.50", "vip": "Yes", "due": "2027-03-28T10:00:00Z"}
    changes = {"fields": given, "language": "PT_br", "timezone": "america/new york"}
    contact = api.patch(path, changes).json()
    assert contact["fields"] == {"plan": "7", "spent": 12.5, "vip": True, "due": "2027-03-28"}
    assert (contact["language"], contact["timezone"]) == ("pt-br", "America/New_York")
    assert api.patch(path, contact).json() == contact
    merged = api.patch(path, {"fields": {"plan": None, "due": "", "vip": False}}).json()
    assert merged["fields"] == {"spent": 12.5, "vip": False}
    assert fields.variable_names() == set(given)


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"fields": {"nope": 1}}, "fields.nope"),
        ({"fields": {"spent": True}}, "fields.spent"),
        ({"fields": {"due": "2027-02-30"}}, "fields.due"),
        ({"fields": {"plan": ["a"]}}, "fields.plan"),
        ({"timezone": "../etc"}, "timezone"),
        ({"language": "English"}, "language"),
        ({"tags": ["a,b"], "first_name": "Changed"}, "tags"),
    ],
)
def test_a_bad_value_is_refused_and_nothing_changes(api, path, changes, field):
    before = api.get(path).json()
    assert problem(api.patch(path, changes))[0] == field
    assert api.get(path).json() == before


@pytest.mark.parametrize(
    "value", ["1,5", "nan", "1e999", "9" * 17, "9" * 5000, "１２", float("nan")]
)
def test_what_is_no_exact_number_is_refused(value):
    with pytest.raises(Refusal):
        fields.parse("number", value)


def test_field_keys_are_names_that_a_message_can_use(api, path):
    for key in ("First Name", "first_name", "1st", "a'b"):
        assert problem(api.post("fields/", {"key": key}))[0] == "key"
    assert problem(api.post("fields/", {"key": "plan"}), 409) == ("key", "exists")


def test_a_deleted_field_leaves_every_contact(api, path, workers):
    api.patch(path, {"fields": {"plan": "pro", "spent": 3}})
    assert api.delete(f"fields/{fields.defined()['plan'].pk}/").status_code == 204
    assert problem(api.post("fields/", {"key": "plan"}), 409)[0] == "key"
    workers.drain(until=lambda: not Field.objects.filter(key="plan").exists())
    assert api.get(path).json()["fields"] == {"spent": 3}


def test_only_a_new_tag_calls_the_hook(api, path, monkeypatch):
    added = []
    monkeypatch.setattr(tags.added, "_receivers", [lambda _, tag: added.append(tag)])
    api.patch(path, {"tags": ["VIP", "vip", "old"]})
    changed = api.post(f"{path}tags/", {"add": ["Vip", "new  one"], "remove": ["OLD"]})
    assert changed.json()["tags"] == ["vip", "new one"]
    assert added == ["vip", "old", "new one"]
    kinds = [entry["kind"] for entry in api.get(f"{path}timeline/").json()["entries"]]
    assert kinds[:2] == ["contact.tagged"] * 2
    assert "consent.subscribed" in kinds


def test_two_contacts_cannot_share_the_customers_id(api, path, idle_bot):
    other = f"contacts/{Visitor(idle_bot, 2).say('hi').contact.pk}/"
    api.patch(path, {"external_id": "u1"})
    assert problem(api.patch(other, {"external_id": "u1"}), 409)[0] == "external_id"


def test_contacts_are_found_by_each_filter(api, other_api, idle_bot, idle_user):
    Visitor(idle_bot, 1, first_name="Íñigo", last_name="de la Cruz").say("/start ad")
    Visitor(idle_bot, 2, first_name="50% off", username="Sale_Fan").say("/stop")
    Visitor(idle_user, 2, first_name="50% off").say("subscribe")
    for query, found in {
        "search=íñi": [1],
        "search=de la": [1],
        "search=de íñigo": [1],
        "search=@sale_": [2],
        "search=2": [2],
        "search=%25": [],
        "tag=SOURCE:ad": [1],
        "status=subscribed": [1, 2],
        f"status=subscribed&account={idle_bot.pk}": [1],
        "telegram_id=8000000001": [],
    }.items():
        assert [each["telegram_id"] for each in api.every(f"contacts/?{query}")] == found, query
    assert other_api.every("contacts/") == []


@pytest.mark.parametrize("common", [2, 3, 4])
def test_a_search_finds_every_match_however_common(workspace, monkeypatch, common):
    monkeypatch.setattr(contacts, "_COMMON", common)
    Contact.objects.bulk_create(
        Contact(workspace=workspace, telegram_id=n, first_name=name)
        for n, name in enumerate(["Bo", "Ann", "Ana", "Andrés"])
    )
    assert contacts.search(Contact.objects.all(), "an").count() == 3


def test_the_plan_limits_imports_and_alerts_staff(workspace, idle_bot):
    assert contacts.room(workspace.pk) is None
    workspace.plan = Plan.objects.create(name="Small", contacts=1)
    workspace.save()
    contacts.require_room(workspace.pk, 1)
    for number in (1, 2):
        Visitor(idle_bot, number).say("/start")
    contacts.require_room(workspace.pk, 0)
    with pytest.raises(OverPlan):
        contacts.require_room(workspace.pk, 1)
    tasks.check_plans.run()
    assert "more contacts than the plan allows" in Alert.objects.get(resolved_at=None).message
