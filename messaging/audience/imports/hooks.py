from accounts.workspaces.hooks import Hook
from messaging.audience.imports.models import Import

#: For an import with `enrol`: some contacts that it has just subscribed to its account. It runs in
#: the transaction that subscribed them, so each is named once, whatever crashes.
enrolling: Hook[[Import, list[int]], None] = Hook()
