from accounts.workspaces.rest.views import Routes
from campaigns.api.campaigns import Campaigns
from campaigns.api.corrections import Corrections
from campaigns.api.deliveries import CampaignDeliveries, CampaignLog
from campaigns.api.exports import CampaignExport
from campaigns.api.preflight import Findings
from campaigns.api.templates import Templates

_OF_CAMPAIGN = "campaigns/(?P<campaign_id>[0-9]+)"

routes: Routes = [
    ("campaigns", Campaigns),
    (f"{_OF_CAMPAIGN}/deliveries", CampaignDeliveries),
    (f"{_OF_CAMPAIGN}/log", CampaignLog),
    (f"{_OF_CAMPAIGN}/corrections", Corrections),
    (f"{_OF_CAMPAIGN}/preflight/findings", Findings),
    (f"{_OF_CAMPAIGN}/export", CampaignExport),
    ("templates", Templates),
]
