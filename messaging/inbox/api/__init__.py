from accounts.workspaces.rest.views import Routes
from messaging.inbox.api.conversations import Conversations

routes: Routes = [("conversations", Conversations)]
