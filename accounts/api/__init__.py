from accounts.api.views import Accounts
from accounts.workspaces.rest.views import Routes

routes: Routes = [("accounts", Accounts)]
