import os

import pytest

from config.command import adopt_home
from config.stack.home import Home
from tests.support.stack import clean_environment, pregon


def test_help_needs_no_settings_and_creates_nothing(tmp_path):
    result = pregon("--help", env=clean_environment(tmp_path / "home"))
    assert result.returncode == 0
    assert all(word in result.stdout for word in ("demo", "up", "bootstrap", "PREGON_HOME"))
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        (["--scale", "normal"], {}, "expected NAME=N"),
        (["--scale", "nromal=2"], {}, "There is no process 'nromal'. Choose from web, beat"),
        (["--scale", "beat=2"], {}, "The copies of beat must number from 0 to 1"),
        ([], {"PORT": "http"}, "PORT must be a number"),
        ([], {"PREGON_HOME": __file__}, "Set PREGON_HOME to a folder"),
    ],
)
def test_up_names_what_is_wrong(tmp_path, arguments, variables, cause):
    result = pregon("up", *arguments, env=clean_environment(tmp_path, **variables))
    assert result.returncode != 0
    assert cause in result.stderr
    assert "Traceback" not in result.stderr


@pytest.fixture
def home(tmp_path):
    """One that ran the sandbox, and then live."""
    home = Home(tmp_path)
    for moment, sandbox in enumerate((True, False)):
        state = home.state(sandbox=sandbox)
        state.create()
        state.save_environment({"DATABASE_URL": state.path.name, "PREGON_LOCAL": "1"})
        os.utime(state.environment_file, (moment, moment))
    return home


def test_other_commands_use_the_half_of_the_home_that_started_last(home):
    environment = {}
    with home.locked():
        assert adopt_home(home, environment) is None
    assert environment == {"DATABASE_URL": "live", "PREGON_LOCAL": "1"}


def test_another_database_url_keeps_the_homes_settings_out(home):
    environment = {"DATABASE_URL": "production"}
    assert adopt_home(home, environment) is None
    assert environment == {"DATABASE_URL": "production"}
