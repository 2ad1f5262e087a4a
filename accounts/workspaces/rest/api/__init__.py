from accounts.workspaces.rest.api.keys import Keys
from accounts.workspaces.rest.api.records import Alerts, Events
from accounts.workspaces.rest.api.workspace import CurrentUsage, CurrentWorkspace
from accounts.workspaces.rest.views import Routes

routes: Routes = [
    ("keys", Keys),
    ("workspace", CurrentWorkspace),
    ("usage", CurrentUsage),
    ("events", Events),
    ("alerts", Alerts),
]
