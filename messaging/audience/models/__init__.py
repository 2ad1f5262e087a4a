from messaging.audience.models.consent import (
    ConsentRecord,
    Replies,
    Subscription,
    Topic,
    TopicChoice,
)
from messaging.audience.models.destinations import Contact, Destination
from messaging.audience.models.erasure import ErasedPerson, HashKey
from messaging.audience.models.segments import Field, Segment
from messaging.audience.models.signups import ForwardedUpdate, SignupLink, SourceLink

__all__ = [
    "ConsentRecord",
    "Contact",
    "Destination",
    "ErasedPerson",
    "Field",
    "ForwardedUpdate",
    "HashKey",
    "Replies",
    "Segment",
    "SignupLink",
    "SourceLink",
    "Subscription",
    "Topic",
    "TopicChoice",
]
