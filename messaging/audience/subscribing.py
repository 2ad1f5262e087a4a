"""A person asks for an account's messages, and perhaps confirms by button."""

from dataclasses import dataclass
from datetime import datetime

from accounts.mtproto.requests import Button
from messaging.audience import answers, consent, people, signups
from messaging.audience.answers import Answer
from messaging.audience.consent import Method, Status
from messaging.audience.models import SignupLink, Subscription
from messaging.audience.wording import Wording

CONFIRM = f"{answers.PREFIX}confirm"


@dataclass(frozen=True)
class Request:
    method: Method
    at: datetime
    message_id: int | None = None
    payload: str = ""
    keyword: str = ""
    shown: str = ""  # the question that they answered


def ask(subscription: Subscription, wording: Wording, request: Request) -> Answer | None:
    """Put the question that the button answers."""
    question, label = (
        answers.words(subscription, wording, name) for name in ("question", "button")
    )
    repeated = subscription.asked_at is not None
    subscription.asked_at, subscription.asked_wording = request.at, f"{question}\n[{label}]"
    subscription.asked_payload = request.payload or subscription.asked_payload
    if repeated and not answers.is_due(subscription, "question", request.at):
        return None
    buttons = ((Button(label[:60], data=CONFIRM),),)
    return answers.give(subscription, Answer("question", question, buttons), request.at)


def confirm(subscription: Subscription, wording: Wording) -> Answer | None:
    """The question stands only until a stop or a block."""
    if subscription.asked_at is None or subscription.status == Status.SUBSCRIBED:
        return None
    payload, shown = subscription.asked_payload, subscription.asked_wording
    request = Request(Method.BUTTON, subscription.asked_at, payload=payload, shown=shown)
    return subscribe(subscription, wording, request)


def subscribe(subscription: Subscription, wording: Wording, request: Request) -> Answer | None:
    contact = subscription.contact
    arrival = signups.arrive(subscription, request.payload, request.at)
    new = subscription.status != Status.SUBSCRIBED
    noteworthy = new or arrival.is_news or answers.is_due(subscription, "welcome", request.at)
    answer = None
    if new or _deserves_welcome(subscription, arrival, request.at):
        answer = answers.give(subscription, _welcome(subscription, wording, arrival), request.at)
    signups.identify(contact, arrival)
    if noteworthy:
        _record(subscription, request, arrival, answer)
    signups.grant(contact, arrival)
    return answer


def credit(subscription: Subscription, request: Request) -> None:
    """A subscriber's earlier request has come late. Its link still counts, but gets no answer."""
    arrival = signups.arrive(subscription, request.payload, request.at)
    # An id that they have may be from a later link, which this one must not undo.
    if subscription.contact.external_id and isinstance(arrival.link, SignupLink):
        arrival = signups.Arrival(arrival.source)
    signups.identify(subscription.contact, arrival)
    _record(subscription, request, arrival, None)
    signups.grant(subscription.contact, arrival)


def _deserves_welcome(subscription: Subscription, arrival: signups.Arrival, at: datetime) -> bool:
    """A subscriber who uses a personal link is told that it worked, or that it did not."""
    personal = arrival.is_news and not arrival.tag
    return personal or answers.is_due(subscription, "expired" if arrival.expired else "welcome", at)


def _welcome(subscription: Subscription, wording: Wording, arrival: signups.Arrival) -> Answer:
    wanted = {"welcome": wording.replies.send_welcome, "link_expired": arrival.expired}
    parts = [answers.words(subscription, wording, name) for name in wanted if wanted[name]]
    return Answer("expired" if arrival.expired else "welcome", "\n\n".join(parts))


def _record(
    subscription: Subscription, request: Request, arrival: signups.Arrival, answer: Answer | None
) -> None:
    shown = [arrival.link and arrival.link.wording, request.shown, answer and answer.text]
    source, words = arrival.source or request.keyword, "\n\n".join(map(str, filter(None, shown)))
    # A button press carries no time of Telegram's.
    at = None if request.method == Method.BUTTON else request.at
    new = subscription.status != Status.SUBSCRIBED
    if new:
        people.welcome_back(subscription.contact)
    (consent.change if new else consent.note)(
        subscription,
        Status.SUBSCRIBED,
        request.method,
        at=at,
        source=source,
        wording=words,
        message_id=request.message_id,
    )
