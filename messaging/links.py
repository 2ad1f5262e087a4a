"""Lets campaigns change the links in a message as it is sent."""

from collections.abc import Callable

from accounts.workspaces.hooks import Hook
from messaging.models import Content

#: Takes a delivery's id and a link, and gives the link to send.
Rewriter = Callable[[int, str], str]

#: Asked once in a turn for each content version.
rewriter_wanted: Hook[[Content], Rewriter | None] = Hook()


def rewriter(content: Content) -> Rewriter | None:
    return next(filter(None, rewriter_wanted(content)), None)
