from messaging.audience.models.consent import ConsentRecord, Subscription, Topic, TopicChoice
from messaging.audience.models.destinations import Contact, Destination

__all__ = ["ConsentRecord", "Contact", "Destination", "Subscription", "Topic", "TopicChoice"]
