from messaging.inbox.admin import actions, panes, wording
from messaging.inbox.phone import pages

__all__ = ["actions", "pages", "panes", "wording"]
