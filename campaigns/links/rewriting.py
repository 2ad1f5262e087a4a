"""Changes a campaign's links as each message is rendered, with one query for each link."""

from collections.abc import Callable
from functools import partial
from urllib.parse import urlsplit

from django.conf import settings

from campaigns.links import tokens
from campaigns.links.authorship import Authorship
from campaigns.links.models import Link
from campaigns.links.utm import Tagger
from campaigns.models import Campaign
from messaging.content import Message, limits
from messaging.links import Rewriter
from messaging.models import Content, Mailing


def can_track() -> bool:
    """A link to this machine's own address would lead a real recipient nowhere."""
    local = urlsplit(settings.BASE_URL).hostname in ("127.0.0.1", "localhost", "::1")
    return not local or bool(settings.SANDBOX_PORT)


def for_sending(content: Content) -> Rewriter | None:
    mailing = content.mailing
    if not mailing.campaign_id or mailing.action not in (Mailing.Action.SEND, Mailing.Action.EDIT):
        return None
    campaign = Campaign.objects.filter(pk=mailing.campaign_id).first()
    if campaign is None:
        return None
    find = partial(_stored, content.workspace_id, campaign)
    return _rewriter(campaign, Message.from_json(content.message), find)


def without_campaign(content: Content) -> Rewriter | None:
    """Tracks another kind of message. Its clicks go to `reactions.clicked_without_campaign`."""
    find = partial(_stored, content.workspace_id, None)
    return _tracker(Message.from_json(content.message), find, Tagger({})) if can_track() else None


def for_rehearsal(campaign: Campaign, variant: int) -> Callable[[str], str] | None:
    """Gives links as long as the real ones, and stores nothing."""
    rewriter = _rewriter(campaign, campaign.messages[variant], lambda url, _personal: Link(url=url))
    return partial(rewriter, 0) if rewriter else None


def _stored(workspace_id: int, campaign: Campaign | None, url: str, personal: bool) -> Link:
    return Link.objects.get_or_create(
        workspace_id=workspace_id, campaign=campaign, url=url, personal=personal
    )[0]


def _rewriter(
    campaign: Campaign, message: Message, find: Callable[[str, bool], Link]
) -> Rewriter | None:
    tagged = Tagger(campaign.utm)
    if campaign.track_links and can_track():
        return _tracker(message, find, tagged)
    return (lambda _delivery_id, url: tagged(url)) if campaign.utm else None


def _tracker(message: Message, find: Callable[[str, bool], Link], tagged: Tagger) -> Rewriter:
    authorship = Authorship(message)
    links: dict[tuple[str, bool], Link] = {}

    def rewrite(delivery_id: int, url: str) -> str:
        parts = (url, "") if (url, False) in links else authorship.split(url)
        if parts is None:
            return tagged(url)
        key = parts[0], bool(parts[1])
        if key not in links:
            links[key] = find(*key)
        tracked = tokens.address(links[key], delivery_id, parts[1])
        return tracked if len(tracked) <= limits.URL else tagged(url)

    return rewrite
