from accounts.workspaces.rest.views import Routes
from messaging.audience.api.contacts import Contacts

routes: Routes = [("contacts", Contacts)]
