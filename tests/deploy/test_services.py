import re

import yaml

from accounts.workspaces.queues import Queue
from config.settings import env
from config.stack import procfile
from tests.support.stack import CHECKOUT

DEPLOY = CHECKOUT / "deploy"


def test_each_queue_has_the_procfile_process_that_the_doctor_names():
    for queue in Queue:
        assert f" -Q {queue} " in procfile.commands()[queue.name.lower()]


def test_compose_runs_each_procfile_process_after_the_migrations():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    ours = {name: each for name, each in services.items() if each["image"] == "pregon"}
    assert ours.pop("migrate")["command"] == "migrate --noinput"
    assert {name: each["command"] for name, each in ours.items()} == {
        name: f"run {name}" for name in procfile.commands()
    }
    assert all("migrate" in each["depends_on"] for each in ours.values())


def test_the_image_can_back_up_the_postgresql_that_compose_runs():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    major = services["postgres"]["image"].partition(":")[2]
    assert f" postgresql-client-{major} " in (DEPLOY / "Dockerfile").read_text()


def test_each_file_that_compose_mounts_exists():
    mounted = re.findall(r"\./([\w/.]+):/", (DEPLOY / "compose.yaml").read_text())
    assert mounted
    assert [name for name in mounted if not (DEPLOY / name).exists()] == []


def test_systemd_runs_each_procfile_process():
    target = (DEPLOY / "systemd/pregon.target").read_text()
    assert re.findall(r"Wants=pregon@(\w+)\.service", target) == list(procfile.commands())
    assert "pregon run %i\n" in (DEPLOY / "systemd/pregon@.service").read_text()


def test_the_example_environment_has_what_compose_needs_and_no_unknown_setting():
    example = set(re.findall(r"^(\w+)=", (DEPLOY / "env.example").read_text(), re.MULTILINE))
    needed = set(re.findall(r"\$\{(\w+):\?", (DEPLOY / "compose.yaml").read_text()))
    assert needed <= example <= needed | {variable.name for variable in env.VARIABLES}
