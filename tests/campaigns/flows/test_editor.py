"""The console's pages of a flow, and its editor in real Chromium."""

import json
from copy import deepcopy

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from accounts.workspaces.console import url_of
from campaigns.flows.models import Flow, Run
from campaigns.flows.steps import TYPES
from tests.support.campaigns import enrol
from tests.support.forms import form_at

PATIENT = {"timeout": 30_000}
LIST = "/admin/flows/flow/"
STEPS = {
    "size": {"type": "ask", "message": {"text": "Size?"}, "next": "bye"},
    "bye": {"type": "send", "message": {"text": "Bye"}},
}


def new_flow(console, account, starter=""):
    made = form_at(console, f"{LIST}new/").send(name="Shop", account=account.pk, starter=starter)
    assert made.status_code == 302
    return Flow.objects.latest("pk")


@pytest.fixture
def flow(console, sender):
    made = new_flow(console, sender)
    assert "told" in store(console, made, shown(console, made), {"start": "size", "steps": STEPS})
    made.refresh_from_db()
    return made


def shown(client, flow):
    return client.get(url_of(flow, "build")).context["data"]["draft"]


def store(client, flow, base, draft, **more):
    body = {"base": base, "draft": draft, **more}
    return client.post(url_of(flow, "store"), body, content_type="application/json").json()


def reworded(draft, step, text):
    changed = deepcopy(draft)
    changed["steps"][step]["message"]["text"] = text
    return changed


def texts(flow):
    flow.refresh_from_db()
    return {name: step["message"]["text"] for name, step in flow.draft["steps"].items()}


def test_a_save_keeps_a_colleagues_steps_and_publishes_nothing_unseen(console, flow):
    base = shown(console, flow)
    store(console, flow, base, reworded(base, "size", "Theirs"))

    merged = store(console, flow, base, reworded(base, "bye", "Mine"), publish=True)
    assert merged["merged"]
    assert texts(flow) == {"size": "Theirs", "bye": "Mine"}
    assert flow.version is None

    clash = store(console, flow, base, reworded(base, "size", "Yours"))
    assert [each["name"] for each in clash["clashes"]] == ["steps.size"]
    assert texts(flow) == {"size": "Theirs", "bye": "Mine"}
    store(console, flow, clash["base"], reworded(base, "size", "Yours"))
    assert texts(flow) == {"size": "Yours", "bye": "Mine"}


def test_publishing_twice_makes_one_version(console, flow):
    base = shown(console, flow)
    for _ in range(2):
        assert "told" in store(console, flow, base, reworded(base, "bye", "Ciao"), publish=True)
    assert flow.versions.count() == 1


@pytest.mark.parametrize("draft", [None, {"steps": []}, {"steps": {"a": {"type": "dance"}}}])
def test_an_unreadable_draft_is_refused_and_nothing_is_lost(console, flow, draft):
    body = {"base": shown(console, flow), "draft": draft, "inputs": []}
    for view in ("store", "find_faults", "simulate"):
        answer = console.post(url_of(flow, view), body, content_type="application/json").json()
        assert answer.get("problem") or answer["faults"], view
    assert texts(flow) == {"size": "Size?", "bye": "Bye"}


def test_a_starter_is_exported_and_imported(console, sender):
    first = new_flow(console, sender, "quiz")
    exported = console.get(url_of(first, "export")).content
    form = form_at(console, f"{LIST}upload/")

    for content in (b"\xff", json.dumps({"steps": 3}).encode()):
        refused = form.send(file=SimpleUploadedFile("shop.json", content))
        assert refused.context["form"].errors["file"]
    mistyped = SimpleUploadedFile("shop.json", b'{\n  "name": Shop\n}')
    assert "Check line 2, column 11." in form.send(file=mistyped).text
    form.send(file=SimpleUploadedFile("shop.json", exported))

    second = Flow.objects.exclude(pk=first.pk).get()
    assert second.draft["steps"] == first.draft["steps"] != {}


def test_a_run_is_started_and_ended_by_hand(console, flow, sender):
    base = shown(console, flow)
    store(console, flow, base, base, publish=True)
    enrol(sender, first_name="Ann", username="ann")

    form_at(console, url_of(flow, "start")).send(person="@ann")
    run = Run.objects.get()
    for url in (url_of(flow), url_of(run), "/admin/flows/run/"):
        assert "Ann" in console.get(url).text
    assert url_of(run) in console.get(url_of(run.contact)).text

    form_at(console, url_of(run, "take_out")).send()
    assert Run.objects.get().status == "left"


def test_a_flow_is_built_simulated_and_published(page, console, sender, tmp_path):
    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    def card(step):
        return page.locator(f".fl-card[data-step='{step}']")

    def add(kind):
        page.get_by_role("dialog").get_by_role("button", name=str(kind.LABEL), exact=True).click()

    flow = new_flow(console, sender)
    page.goto(url_of(flow, "build"))
    press("Add a trigger")
    page.get_by_label("Command, without the /").fill("quiz")
    press("Add a step")
    add(TYPES["ask"])
    page.keyboard.type("Size? <img src=x>")
    details = page.locator("[data-flow=options]")
    for text in ("S", "L"):
        details.get_by_role("button", name="Add", exact=True).click()
        page.keyboard.type(text)
    details.locator(".fl-item").last.get_by_role("button", name="New step").click()
    add(TYPES["update"])
    page.get_by_placeholder("Separated by commas").first.fill("large")

    # By keyboard alone: back to the graph, a step after this one, its removal, and undo.
    page.keyboard.press("Escape")
    page.keyboard.press("a")
    page.keyboard.press("Enter")
    expect(card("send_1")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.press("Delete")
    expect(card("send_1")).to_have_count(0)
    page.keyboard.press("Control+z")
    page.keyboard.press("ArrowDown")
    expect(card("send_1")).to_be_focused()

    press("Publish")
    expect(page.get_by_text("Saved, but not published.")).to_be_visible(**PATIENT)
    expect(card("send_1").locator(".fl-fault")).to_have_text("Message: This is required.")
    page.screenshot(path=tmp_path / "fault.png")
    page.locator(".fl-jump").click()
    page.keyboard.type("Large it is")
    press("Add a button")
    page.keyboard.type("Tell me more")
    page.get_by_label("What the button does").select_option("tag")
    page.get_by_label("Tag", exact=True).fill("curious")

    press("Simulator")
    chat = page.get_by_role("log")
    expect(chat).to_contain_text("Size? <img src=x>", **PATIENT)
    chat.get_by_role("button", name="L", exact=True).click()
    expect(chat).to_contain_text("Large it is", **PATIENT)
    page.screenshot(path=tmp_path / "simulator.png")
    assert not Run.objects.exists()

    press("Publish")
    expect(page.get_by_text("Version 1 is published")).to_be_visible(**PATIENT)
    flow.refresh_from_db()
    published = flow.version.document
    assert [(each["on"], each["value"]) for each in published["triggers"]] == [("command", "quiz")]
    assert published["steps"]["ask_1"]["choices"][1]["next"] == "update_1"
    assert published["steps"]["update_1"]["add_tags"] == ["large"]
    button = {"text": "Tell me more", "data": "pregon:tag:curious"}
    assert published["steps"]["send_1"]["message"]["buttons"] == [[button]]

    page.emulate_media(color_scheme="dark")
    page.reload()
    expect(card("ask_1")).to_contain_text("Entered 0 Answered 0 Left 0", use_inner_text=True)
    card("ask_1").click()
    page.screenshot(path=tmp_path / "dark.png")

    # Every type of step has a form, and can be saved before it is filled in.
    for name, kind in TYPES.items():
        press("Add a step")
        add(kind)
        for adder in details.get_by_role("button", name="Add", exact=True).all():
            adder.click()
        if name == "branch":
            press("Add a condition")
            page.screenshot(path=tmp_path / "branch.png")
    page.keyboard.press("Control+s")
    expect(page.get_by_text("People still get version 1")).to_be_visible(**PATIENT)
    flow.refresh_from_db()
    assert {step["type"] for step in flow.draft["steps"].values()} == set(TYPES)
