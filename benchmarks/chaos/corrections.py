"""An edit and a recall of 10,000 messages, each through `kill -9` of every worker it needs."""

import signal
import time
from collections import Counter

from benchmarks import seeding
from benchmarks.chaos.storm import COPIES
from tests.support.stack import Stack

MESSAGES = 10_000

_CORRECTIONS = """
SELECT status, count(*) FROM messaging_delivery
WHERE mailing_id IN (SELECT id FROM messaging_mailing WHERE action = %s) GROUP BY 1
"""


def survive(plan):
    # At Telegram's 30 a second the three passes would take a quarter of an hour.
    with Stack(env=plan.environment() | {"PREGON_SANDBOX_BOT_RATE": 800}, copies=COPIES) as stack:
        stack.sandbox.put("/settings", {"enforce_limits": False, "latency_ms": 20})
        bot = seeding.new_bot(stack, MESSAGES)
        path = f"campaigns/{seeding.launch(bot, 'Opens on Friday')}/"
        stack.wait_until(lambda: stack.api.get(path)["status"] == "done", "sending", timeout=300)

        stack.api.post(f"{path}edit/", {"message": {"text": "Opens on Monday"}})
        edited = _through_a_kill(stack, bot, "edit", lambda m: m["text"] == "Opens on Monday")
        stack.api.post(f"{path}recall/")
        recalled = _through_a_kill(stack, bot, "delete", lambda m: m["deleted"])
        return edited and recalled and not stack.sandbox.get("/violations")["violations"]


def _through_a_kill(stack, bot, action, is_corrected):
    def states():
        time.sleep(0.3)
        return Counter(dict(stack.sql(_CORRECTIONS, [action])))

    def over():
        now = states()
        return now.total() >= MESSAGES and not now["queued"] + now["sending"]

    stack.wait_until(lambda: states()["sent"] > MESSAGES // 4, f"the {action}", timeout=300)
    for name in ("normal", "background"):
        stack.signal(name, signal.SIGKILL)
    at_the_kill = states()["sent"]
    stack.wait_until(over, f"the {action} to end", timeout=300)
    messages = stack.sandbox.get("/messages", **{"from": bot.telegram_id})["messages"]
    corrected = sum(map(is_corrected, messages))
    print(
        f"{action}: killed after {at_the_kill:,}; recorded {dict(states())}; "
        f"the sandbox shows {corrected:,} of {len(messages):,} corrected"
    )
    return at_the_kill < MESSAGES == len(messages) == corrected == states()["sent"]
