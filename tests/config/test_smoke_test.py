import io
import re

import pytest
from django.core.management import CommandError, call_command

OPERATOR = 4242


class Operator(io.StringIO):
    """Opens the link as soon as it is printed."""

    def __init__(self, sandbox, bot):
        super().__init__()
        self.sandbox, self.bot = sandbox, bot

    def write(self, text):
        if link := re.search(r"\?start=(\S+)", text):
            self.sandbox.say(1111, self.bot.id, "/start")
            self.sandbox.say(OPERATOR, self.bot.id, f"/start {link[1]}")
        return super().write(text)


@pytest.fixture
def spare_bot(sandbox, telegram_is_the_sandbox, monkeypatch):
    bot = sandbox.new_bot()
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{bot.token}\n"))
    return bot


def test_every_assumption_holds_and_only_the_operator_is_written_to(sandbox, spare_bot):
    output = Operator(sandbox, spare_bot)

    call_command("smoke_test", stdout=output)

    assert output.getvalue().startswith("This tests the sandbox, not Telegram.")
    assert len(re.findall(r"(?m)^ok ", output.getvalue())) == 6
    (message,) = sandbox.messages(spare_bot.id)
    assert (message["to"], message["edited"], message["deleted"]) == (OPERATOR, True, True)
    assert sandbox.violations() == []


def test_an_assumption_that_does_not_hold_is_named(sandbox, spare_bot):
    sandbox.fault(spare_bot.id, error="RANDOM_ID_DUPLICATE", after=1, times=1)
    output = Operator(sandbox, spare_bot)

    with pytest.raises(CommandError, match="1 of"):
        call_command("smoke_test", stdout=output)

    assert "FAILED a repeated random_id" in output.getvalue()


def test_nothing_is_sent_if_nobody_opens_the_link(sandbox, spare_bot):
    with pytest.raises(CommandError, match="Nobody opened"):
        call_command("smoke_test", wait=0.2, stdout=io.StringIO())

    assert sandbox.messages(spare_bot.id) == []
