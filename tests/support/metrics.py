"""Reads `/metrics` as Prometheus does. PYTEST_DONT_REWRITE"""

import pytest
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families


class Scrape:
    def __init__(self, text):
        self.families = list(text_string_to_metric_families(text))
        self.samples = [sample for family in self.families for sample in family.samples]

    def values(self, name, **labels):
        wanted = {key: str(value) for key, value in labels.items()}.items()
        return [s.value for s in self.samples if s.name == name and wanted <= s.labels.items()]

    def __call__(self, name, **labels):
        """The sum of the matching samples, of which there must be some."""
        values = self.values(name, **labels)
        assert values, f"No {name} has {labels}."
        return sum(values)


@pytest.fixture
def scrape(database, settings):
    settings.METRICS_TOKEN = "scraper"

    def scrape():
        response = Client().get("/metrics", headers={"Authorization": "Bearer scraper"})
        assert response.status_code == 200
        return Scrape(response.text)

    return scrape
