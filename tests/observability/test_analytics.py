from datetime import UTC, datetime

from campaigns.models import Campaign
from messaging.audience.models import ConsentRecord
from tests.support.api import problem
from tests.support.campaigns import enrol
from tests.support.revenue import event, report_events, sent


def at(day, hour):
    return datetime(2025, 3, day, hour, tzinfo=UTC)


def test_figures_land_on_the_workspaces_days_and_export_safely(api, console, sender, workspace):
    workspace.timezone = "Asia/Tokyo"
    workspace.save()
    [ann] = enrol(sender)
    for day, status, source in [
        (1, "subscribed", "ad"),
        (1, "subscribed", "ad"),
        (2, "stopped", "/stop"),
        (3, "blocked", ""),
    ]:
        ConsentRecord.objects.create(
            workspace=workspace,
            subscription=ann.subscriptions.get(),
            status=status,
            source=source,
            at=at(day, 1),
        )
    campaign = sent(sender)
    Campaign.objects.update(name="=Sale")
    campaign.deliveries.update(claimed_at=at(1, 2))
    campaign.deliveries.get().log.create(
        workspace=workspace, mailing=campaign.mailing, outcome="sent", at=at(1, 2)
    )
    report_events(
        api,
        event(ann, value="12.50", at=at(1, 16)),
        event(ann, value=3, currency="USD", at=at(1, 3)),
        event(ann, value=-2, at=at(3, 1)),
    )

    period = "?start=2025-03-01&end=2025-03-03"
    found = api.get(f"analytics/{period}").json()

    assert [(d["gained"], d["lost"], d["sent"], d["revenue"]) for d in found["series"]] == [
        (1, 0, 1, {"USD": "3.00"}),
        (0, 1, 0, {"EUR": "12.50"}),
        (0, 0, 0, {"EUR": "-2.00"}),
    ]
    assert found["sources"] == [{"name": "ad", "gained": 1, "lost": 1}]
    for longer, step in {"2024-12-01": "week", "2020-01-31": "month"}.items():
        whole = api.get(f"analytics/?start={longer}&end=2025-03-03").json()
        assert (whole["step"], whole["totals"]) == (step, found["totals"])
    exported = b"".join(api.get(f"analytics/export/{period}")).decode().splitlines()
    assert exported[1] == f"campaign,{campaign.pk},'=Sale,1,0,2,10.50,3.00"
    assert problem(api.get("analytics/?start=2025-03-03&end=2025-03-01"))[0] == "end"

    assert "10.50 EUR · 3.00 USD" in console.get(f"/admin/analytics/{period}").text
    assert "Revenue in EUR" in console.get("/admin/analytics/?start=2025-03-03&end=2025-03-03").text
    assert "before it starts" in console.get("/admin/analytics/?start=2199-01-01").text
    assert b"ad,1,1" in b"".join(console.get(f"/admin/analytics/{period}&table=sources"))
