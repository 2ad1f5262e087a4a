"""Which of a feed's entries have not been seen before."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from campaigns.feeds.models import Feed
from campaigns.feeds.reading import Entry


class Sighting(NamedTuple):
    entry: Entry
    key: str
    likeness: str
    #: An earlier item of the same link and title is this one, under whatever id.
    goes_by_likeness: bool


def unseen(feed: Feed, entries: Sequence[Entry]) -> list[Sighting]:
    """Oldest first."""
    uses = Counter(_place(entry) for entry in entries)
    sightings = [_sight(entry, own_link=uses[_place(entry)] == 1) for entry in _by_age(entries)]
    keys = _known(feed, "key", [each.key for each in sightings])
    likenesses = _known(feed, "likeness", [each.likeness for each in sightings])
    fresh = []
    for each in sightings:
        if each.key not in keys and not (each.goes_by_likeness and each.likeness in likenesses):
            fresh.append(each)
            keys.add(each.key)
    return fresh


def _known(feed: Feed, column: str, digests: list[str]) -> set[str]:
    return set(feed.items.filter(**{f"{column}__in": digests}).values_list(column, flat=True))


def _by_age(entries: Sequence[Entry]) -> list[Entry]:
    """Feeds list the newest first, which is all there is to go by when a date is missing."""
    listed = list(reversed(entries))
    if all(entry.published_at for entry in listed):
        listed.sort(key=lambda entry: entry.published_at or 0)
    return listed


def _place(entry: Entry) -> str:
    """The same after a site has moved to HTTPS."""
    return entry.link.partition("://")[2].removeprefix("www.").rstrip("/")


def _sight(entry: Entry, *, own_link: bool) -> Sighting:
    # Some feeds give every item the same link, such as a status page's.
    place = _place(entry)
    own_link = own_link and bool(place)
    likeness = _digest(place, entry.title or entry.summary)
    if entry.id:
        return Sighting(entry, _digest("id", entry.id), likeness, own_link)
    return Sighting(entry, _digest("link", place) if own_link else likeness, likeness, True)


def _digest(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()
