"""The rules and the dashboard, against a real Prometheus."""

import json
import re
import subprocess
import threading
from wsgiref.simple_server import make_server

import pytest
import yaml
from django.core.wsgi import get_wsgi_application

from accounts.workspaces.queues import Queue
from config.stack.installing import require
from config.stack.ports import Ports
from config.stack.programs import PROMETHEUS
from config.stack.readiness import answers
from observability import tasks
from observability.metrics import totals
from tests.support.sending import mail
from tests.support.stack import CHECKOUT, Client
from tests.support.workers import wait_for

FOLDER = CHECKOUT / "deploy/prometheus"
RULES = yaml.safe_load((FOLDER / "rules.yml").read_text())["groups"][0]["rules"]
ALERTS = {rule["alert"]: rule for rule in RULES if "alert" in rule}
PANELS = json.loads((CHECKOUT / "deploy/grafana/pregon.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]


def test_each_alert_fires_when_it_should_and_only_then():
    cases = FOLDER / "rules_test.yml"
    assert set(re.findall(r'alertname="(\w+)"', cases.read_text())) == set(ALERTS)
    promtool = require(PROMETHEUS).with_name("promtool")
    result = subprocess.run([promtool, "test", "rules", cases], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_each_alert_links_to_its_own_entry_in_the_runbook():
    runbook = (CHECKOUT / "docs/runbook.md").read_text()
    assert re.findall(r"^## (Pregon\w+)\n\n\S", runbook, re.MULTILINE) == list(ALERTS)
    for name, rule in ALERTS.items():
        assert rule["annotations"]["runbook"] == f"docs/runbook.md#{name.lower()}"


@pytest.fixture
def site(database, settings):
    settings.METRICS_TOKEN = "scraper"
    with make_server("127.0.0.1", 0, get_wsgi_application()) as server:
        serving = threading.Thread(target=server.serve_forever, args=[0.01])
        serving.start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()
        serving.join()


@pytest.fixture
def prometheus(site, tmp_path):
    """Its API. It has the configuration that is shipped, but our address and a quicker pace."""
    config = yaml.safe_load((FOLDER / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(FOLDER / name) for name in config["rule_files"]]
    (job,) = config["scrape_configs"]
    job["static_configs"] = [{"targets": [site]}]
    job["authorization"]["credentials_file"] = "token"
    (tmp_path / "token").write_text("scraper")
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    with Ports() as ports:
        address = f"127.0.0.1:{ports.claim()}"
        command = [require(PROMETHEUS), f"--web.listen-address={address}"]
        command += ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        with subprocess.Popen(command, cwd=tmp_path) as process:
            try:
                wait_for(lambda: answers(f"http://{address}/-/ready"), "Prometheus")
                yield Client(f"http://{address}/api/v1/")
            finally:
                process.kill()


def test_every_query_and_rule_finds_data_in_a_prometheus_that_scrapes_the_product(
    prometheus, bot, subscribe, workers, client
):
    def ask(query):
        found = prometheus.get("query", query=query.replace("$__rate_interval", "1m"))
        return [sample["value"][1] for sample in found["data"]["result"]]

    wait_for(lambda: ask("pregon_messages_sent_total") == ["0"], "the first scrape", 60)
    mail(bot, subscribe(bot, 3))
    tasks.heartbeat_beat.run()
    for queue in Queue:
        tasks.HEARTBEATS[queue].enqueue()
    workers.drain()
    client.get("/admin/login/")
    totals.flush()

    def without_data():
        return [query for query in QUERIES if not set(ask(query)) - {"NaN", "+Inf"}]

    wait_for(lambda: ask("pregon_messages_sent_total") == ["3"], "the messages to be scraped")
    wait_for(lambda: not without_data(), "data in every panel")
    # A rule on a misspelt metric would pass its own tests, and never fire.
    for name in set(re.findall(r"pregon[_:][\w:]+", " ".join(rule["expr"] for rule in RULES))):
        wait_for(lambda name=name: ask(name), name)
    (group,) = prometheus.get("rules")["data"]["groups"]
    assert [rule["health"] for rule in group["rules"]] == ["ok"] * len(RULES)
