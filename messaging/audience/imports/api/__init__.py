from accounts.workspaces.rest.views import Routes
from messaging.audience.imports.api.exports import Exports
from messaging.audience.imports.api.imports import Imports

routes: Routes = [("imports", Imports), ("exports", Exports)]
