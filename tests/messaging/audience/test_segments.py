from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import time_machine
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from accounts.models import Account
from accounts.workspaces import sql
from accounts.workspaces.errors import Refusal
from messaging.audience import fields, segments, topics
from messaging.audience.models import Contact, Destination, Segment, Subscription, Topic
from messaging.audience.segments import subjects, tree
from tests.support.api import problem

NOW = datetime(2027, 3, 28, 23, 30, tzinfo=UTC)
ZONE = ZoneInfo("Europe/Madrid")
TODAY = date(2027, 3, 29)
TEXTS = ["pro", "PRO plus", "Ñandú", "50%", "a_b", "'; --", "%(x)s {value}"]
NUMBERS = [-1, 0, 2.5, 10, 2**53 - 1, 0.1 + 0.2]
DAYS = ["1990-03-29", "2027-03-27", "2027-03-28", "2027-03-29", "2027-03-31"]
MOMENTS = [NOW, NOW - timedelta(hours=2), NOW - timedelta(days=2, hours=1)]


def cycling(options, index):
    return [None, *options][index % (len(options) + 1)]


@pytest.fixture
def people(workspace, other_workspace):
    """Contacts with every mix of values and missing values, beside rows that must never match."""
    workspace.timezone = ZONE.key
    workspace.save()
    for key, kind in [("plan", "text"), ("spent", "number"), ("vip", "boolean"), ("due", "date")]:
        fields.create(workspace, key, kind)
    account = Account.objects.create(workspace=workspace, kind="bot")
    topic = Topic.objects.create(workspace=workspace, name="Offers")
    Contact(workspace=other_workspace, telegram_id=1).save()
    Destination.objects.create(workspace=workspace, telegram_id=-5, kind="group")
    made = []
    for n in range(42):
        held = {"plan": cycling(TEXTS, n), "spent": cycling(NUMBERS, n), "due": cycling(DAYS, n)}
        held["vip"] = cycling([True, False], n // 2)
        contact = Contact.objects.create(
            workspace=workspace,
            telegram_id=n + 1,
            first_name=cycling(TEXTS, n // 3) or "",
            language=cycling(["pt", "pt-br", "pta", "es"], n) or "",
            tags=[tag for bit, tag in enumerate("ab") if n >> bit & 1],
            fields={key: value for key, value in held.items() if value is not None},
            last_active_at=cycling(MOMENTS, n // 5),
        )
        contact.status = cycling(["subscribed", "stopped", "blocked"], n // 3)
        if contact.status:
            Subscription.objects.create(
                workspace=workspace, account=account, contact=contact, status=contact.status
            )
        contact.joined = cycling([True, False], n // 4)
        if contact.joined is not None:
            topics.choose(contact, topic, joining=contact.joined)
        made.append(contact)
    return made


def answers(contact, on, test, value):
    """The same questions as the SQL, asked in Python."""
    if on == "topic":
        return contact.joined is (test == "joined")
    if on == "account":
        return contact.status == test
    held = contact.fields.get(on[7:]) if on.startswith("fields.") else getattr(contact, on)
    if held in (None, ""):
        return False
    if on == "language" and test == "equal":
        return value in (held, held.split("-")[0])
    if isinstance(held, datetime):
        if test == "in_last":
            return held >= NOW - timedelta(days=value)
        held = held.astimezone(ZONE).date().isoformat()
    return {
        "set": lambda: True,
        "has": lambda: value in held,
        "equal": lambda: str(held).lower() == str(value).lower(),
        "containing": lambda: value.lower() in held.lower(),
        "starting": lambda: held.lower().startswith(value.lower()),
        "above": lambda: held > value,
        "after": lambda: held > value,
        "at_least": lambda: held >= value,
        "below": lambda: held < value,
        "before": lambda: held < value,
        "at_most": lambda: held <= value,
        "true": lambda: held,
        "false": lambda: not held,
        "on": lambda: held == value,
        "in_last": lambda: 0 <= (TODAY - date.fromisoformat(held)).days <= value,
        "in_next": lambda: 0 <= (date.fromisoformat(held) - TODAY).days <= value,
        "anniversary": lambda: held[5:] == "03-29",
    }[test]()


def matches(contact, node):
    if "not" in node:
        return not matches(contact, node["not"])
    if "on" in node:
        return answers(contact, node["on"], node["is"], node.get("value"))
    [(word, children)] = node.items()
    return {"all": all, "any": any}[word](matches(contact, child) for child in children)


def every_condition():
    samples = {
        "none": [None],
        "text": [*TEXTS, "ñan", "%", "_"],
        "tag": ["a", "b", "c"],
        "language": ["pt", "pt-br"],
        "number": NUMBERS,
        "date": DAYS[1:4],
        "days": [0, 1, 2],
    }
    asked = ["tags", "first_name", "language", "last_active_at", "topic", "account", "fields"]
    return [
        {"on": subject.key, "is": test.key, "value": value}
        for subject in subjects.available().values()
        if subject.key.split(".")[0] in asked
        for test in subject.tests
        for value in samples.get(test.input) or [subject.rows.get().pk]
    ]


def agrees(workspace, people, node):
    segment = Segment(workspace=workspace, tree=segments.validate(node))
    expected = {contact.pk for contact in people if matches(contact, node)}
    assert set(segments.members(segment).values_list("pk", flat=True)) == expected, node
    assert segments.count(segment) == len(expected), node


@time_machine.travel(NOW, tick=False)
def test_each_condition_agrees_with_python(workspace, people):
    for node in every_condition():
        agrees(workspace, people, node)


@time_machine.travel(NOW, tick=False)
def test_any_tree_agrees_with_python(workspace, people):
    def groups(nodes):
        lists = st.lists(nodes, max_size=3)
        options = [{"not": nodes}, {"all": lists}, {"any": lists}]
        return st.one_of(map(st.fixed_dictionaries, options))

    @settings(
        max_examples=80, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
    )
    @given(st.recursive(st.sampled_from(every_condition()), groups, max_leaves=8))
    def check(node):
        agrees(workspace, people, node)

    check()


def test_not_takes_in_those_who_have_no_value(workspace, people):
    rich = {"on": "fields.spent", "is": "above", "value": 1}
    counts = [segments.count(Segment(workspace=workspace, tree=t)) for t in (rich, {"not": rich})]
    assert counts == [18, 24]


def test_two_segments_share_a_statement(workspace, people):
    (first, one), (second, other) = (
        segments.condition(
            Segment(workspace=workspace, tree={"on": "tags", "is": "has", "value": t})
        )
        for t in "ab"
    )
    assert one.keys().isdisjoint(other)
    statement = (
        f"SELECT count(*) FROM audience_destination destination WHERE {first} AND NOT {second}"
    )
    assert sql.rows(statement, one | other) == [(11,)]


def nested(depth):
    return {"not": nested(depth - 1)} if depth > 1 else {"all": []}


@pytest.mark.parametrize(
    ("node", "field"),
    [
        ([], "tree"),
        ({"all": {}}, "tree"),
        ({"all": [], "any": []}, "tree"),
        ({"any": [{"on": "fields.nope", "is": "set"}]}, "tree.any.0.on"),
        ({"on": ["tags"], "is": "has"}, "tree.on"),
        ({"on": "tags", "is": "above", "value": 1}, "tree.is"),
        ({"not": {"on": "tags", "is": "has"}}, "tree.not.value"),
        ({"on": "first_name", "is": "set", "value": "x"}, "tree.value"),
        ({"on": "first_name", "is": "equal", "value": "a\0"}, "tree.value"),
        ({"on": "created_at", "is": "on", "value": "31/12/2027"}, "tree.value"),
        ({"on": "created_at", "is": "in_last", "value": 10**9}, "tree.value"),
        ({"on": "topic", "is": "joined", "value": 999_999}, "tree.value"),
        (nested(tree.MOST_DEPTH + 1), "tree" + ".not" * tree.MOST_DEPTH),
        ({"all": [{"all": []}] * 5000}, f"tree.all.{tree.MOST_NODES - 1}"),
    ],
)
def test_a_bad_tree_is_refused_with_its_place(workspace, node, field):
    with pytest.raises(Refusal) as refusal:
        segments.validate(node)
    assert refusal.value.field == field


def test_a_higher_app_adds_conditions_and_a_slow_count_is_given_up(
    workspace, people, api, monkeypatch, settings
):
    slow = segments.Test("slow", "is slow", segments.Input.NONE, "pg_sleep(5) IS NULL")
    offer = [lambda: [segments.Subject("tags", "Tags", (slow,))]]
    monkeypatch.setattr(segments.offered, "_receivers", offer)
    settings.SEGMENT_COUNT_SECONDS = 0.05
    answer = api.post("segments/preview/", {"tree": {"on": "tags", "is": "slow"}})
    assert problem(answer, 409)[1] == "count_timed_out"
    assert [test.key for test in subjects.available()["tags"].tests] == ["has", "slow"]


def test_a_segment_is_saved_counted_listed_and_deleted(api, other_api, people):
    tagged = {"on": "tags", "is": "has", "value": " A "}
    made = api.post("segments/", {"name": "Tagged", "tree": tagged}).json()
    path = f"segments/{made['id']}/"
    assert made["tree"]["value"] == "a"
    assert api.get(f"{path}count/").json() == {"count": 21}
    assert len(api.every(f"contacts/?segment={made['id']}&page_size=10")) == 21
    assert problem(api.post("segments/", {"name": "Tagged", "tree": tagged}), 409)[0] == "name"
    assert problem(api.patch(path, {"tree": {"on": "x", "is": "y"}}))[0] == "tree.on"
    assert other_api.get(path).status_code == 404
    assert problem(other_api.get(f"contacts/?segment={made['id']}"))[0] == "segment"
    assert api.patch(path, {"name": "Others"}).json()["tree"] == made["tree"]
    assert api.delete(path).status_code == 204
    assert api.every("segments/") == []


def test_what_a_segment_names_cannot_be_deleted(api, people):
    [topic] = api.every("topics/")
    asked = [{"on": "topic", "is": "left", "value": topic["id"]}, {"on": "fields.vip", "is": "set"}]
    api.post("segments/", {"name": "Kept", "tree": {"not": {"any": asked}}})
    assert problem(api.delete(f"topics/{topic['id']}/"), 409)[1] == "in_use"
    assert problem(api.delete(f"fields/{fields.defined()['vip'].pk}/"), 409)[1] == "in_use"
    offered = {each["on"]: each for each in api.get("segments/conditions/").json()["subjects"]}
    assert offered["topic"]["choices"] == [{"id": topic["id"], "name": "Offers"}]
