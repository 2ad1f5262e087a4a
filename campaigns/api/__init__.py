from accounts.workspaces.rest.views import Routes
from campaigns.api.campaigns import Campaigns
from campaigns.api.deliveries import CampaignDeliveries, CampaignLog

_OF_CAMPAIGN = "campaigns/(?P<campaign_id>[0-9]+)"

routes: Routes = [
    ("campaigns", Campaigns),
    (f"{_OF_CAMPAIGN}/deliveries", CampaignDeliveries),
    (f"{_OF_CAMPAIGN}/log", CampaignLog),
]
