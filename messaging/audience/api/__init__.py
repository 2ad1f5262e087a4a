from accounts.workspaces.rest.views import Routes
from messaging.audience.api.contacts import Contacts
from messaging.audience.api.definitions import Fields, Topics
from messaging.audience.api.replies import AccountReplies
from messaging.audience.api.segments import Segments
from messaging.audience.api.signups import SignupLinks, SourceLinks

routes: Routes = [
    ("contacts", Contacts),
    ("fields", Fields),
    ("topics", Topics),
    ("segments", Segments),
    ("signup-links", SignupLinks),
    ("source-links", SourceLinks),
    ("accounts/(?P<account_id>[0-9]+)/replies", AccountReplies),
]
