from messaging.audience import timeline
from messaging.audience.models import Contact
from tests.support.sending import mail


def test_the_timeline_quotes_a_message_as_its_reader_sees_it(bot, subscribe):
    people = subscribe(bot)
    Contact.objects.update(first_name="Noor")
    mail(bot, people, {"text": "**Hi** {{ first_name }}", "format": "markdown"})

    assert "Hi Noor" in [entry.text for entry in timeline.of(Contact.objects.get())]
