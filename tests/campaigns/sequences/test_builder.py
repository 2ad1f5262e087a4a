import json

from django.urls import reverse

from accounts.workspaces.console import url_of
from campaigns.sequences.models import Enrolment, Sequence
from tests.support.sequences import deliver, series


def step_form(text, wait=0, unit=86_400):
    return {"delay_seconds": wait, "unit": unit, "message": json.dumps([{"text": text}])}


def outline(sequence):
    return [(step.message["text"], step.delay_seconds) for step in sequence.ordered_steps()]


def test_an_editor_builds_and_starts_a_sequence(console_as, idle_bot):
    editor = console_as("editor")
    settings = {"name": "Tips", "account": idle_bot.pk, "trigger": "tag", "variables": "a, b"}
    new = reverse("admin:sequences_sequence_new")
    assert "trigger_value" in editor.post(new, settings).context["form"].errors
    adding = editor.post(new, settings | {"trigger_value": "VIP"})["Location"]
    sequence = Sequence.objects.get()

    for text, wait in [("One", 0), ("Two {{ a }}", 2), ("Three", 1)]:
        editor.post(adding, step_form(text, wait))
    one, two, three = sequence.ordered_steps()
    editor.post(url_of(two, "earlier"))
    editor.post(url_of(one, "revise"), step_form("Uno", 3, 3600))
    editor.post(url_of(three, "discard"))
    editor.post(url_of(sequence, "start"))

    assert outline(sequence) == [("Two {{ a }}", 172_800), ("Uno", 10_800)]
    assert Sequence.objects.values_list("status", "trigger_value").get() == ("active", "vip")
    assert "After 3 hours" in editor.get(url_of(sequence)).text


def test_a_refused_step_keeps_what_was_typed(console, idle_bot):
    adding = url_of(series(idle_bot, "One"), "add_step")

    unknown = console.post(adding, step_form("Hi {{ nobody }}"))
    late = console.post(adding, step_form("Hi", 731))

    assert "nobody" in unknown.context["form"].errors["message"][0]
    assert "Hi {{ nobody }}" in unknown.text
    assert late.context["form"].errors == {"delay_seconds": ["A delay is at most 730 days."]}


def test_a_person_is_added_followed_and_taken_out(console, ann):
    sequence = series(ann.account, "One", "Two", trigger="manual")
    ann.say("/start")
    assert "No contact has" in console.post(url_of(sequence, "enrol"), {"person": "@who"}).text
    console.post(url_of(sequence, "enrol"), {"person": ann.person.id})
    deliver(sequence)
    enrolment = Enrolment.objects.get()
    listed = reverse("admin:sequences_enrolment_changelist")

    assert "Ann" in console.get(listed, {"sequence__id__exact": sequence.pk}).text
    assert "Step 1" in console.get(url_of(enrolment)).text
    assert url_of(enrolment) in console.get(url_of(ann.contact)).text
    console.post(url_of(enrolment, "take_out"))
    assert Enrolment.objects.get().exit_reason == "removed"
