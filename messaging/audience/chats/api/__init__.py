from accounts.workspaces.rest.views import Routes
from messaging.audience.chats.api.chats import Chats

routes: Routes = [("chats", Chats)]
