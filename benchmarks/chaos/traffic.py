"""What customers and subscribers do while the faults go on, and the record of it."""

import itertools
import threading
import time
import uuid
from collections import defaultdict

import requests

_OUTAGE_SECONDS = 120


def insist(api, method, path, body=None):
    """As a careful client would: repeat through an outage, under one idempotency key."""
    headers = {"Idempotency-Key": uuid.uuid4().hex} if method == "POST" else {}
    deadline = time.monotonic() + _OUTAGE_SECONDS
    while time.monotonic() < deadline:
        try:
            response = api.request(method, path, json=body, headers=headers)
            later = "Retry-After" in response.headers or "idempotency_key_in_use" in response.text
            if response.status_code < 500 and not later:
                return response
        except requests.RequestException:
            pass
        time.sleep(0.3)
    raise TimeoutError(f"{method} {path} got no answer for {_OUTAGE_SECONDS} s.")


class Traffic:
    def __init__(self, stack, bots, random):
        self.stack, self.bots, self.random = stack, bots, random
        self.campaigns = {}
        #: By campaign: from the answer to its pause until its resume was asked for.
        self.pauses = defaultdict(list)
        self.blocks = set()
        self._numbers = itertools.count(1)
        self._pausing = threading.Lock()
        self._stopped = set()

    def launch(self, bot):
        text = f"Campaign {next(self._numbers)}"
        body = {"name": text, "message": {"text": text}, "audience": {"account": bot.account}}
        response = insist(bot.api, "POST", "campaigns/", body)
        response.raise_for_status()
        self.campaigns[response.json()["id"]] = text

    def send_singles(self):
        """Several to one chat at once, so that their order can be lost."""
        bot = self.random.choice(self.bots)
        person = self.random.choice(bot.people)
        for _ in range(3):
            message = {"text": f"Single {next(self._numbers)}"}
            body = {"account": bot.account, "telegram_id": person, "message": message}
            response = insist(bot.api, "POST", "messages/", body)
            if response.status_code != 409:
                response.raise_for_status()

    def chat(self):
        bot = self.random.choice(self.bots)
        writers = [p for p in self.random.sample(bot.people, 3) if p not in self._stopped]
        self.say(bot, writers, f"Hello {next(self._numbers)}")

    def stop(self, bot):
        """Some of those next in line, so that the stop races their messages."""
        people = self._next_in_line(bot) or [self.random.choice(bot.people)]
        self._stopped.update(people)
        if self.random.random() < 0.7:
            self.say(bot, people, "/stop")
        else:
            self.block(bot, people)

    def block(self, bot, people):
        self.blocks.update((bot.telegram_id, person) for person in people)
        self.stack.sandbox.post("/block", {"from": people, "to": bot.telegram_id})

    def _next_in_line(self, bot):
        count = self.stack.sandbox.get(f"/accounts/{bot.telegram_id}")["messages"]
        ahead = [(count + step) % len(bot.people) for step in (5, 25, 60)]
        places = [*ahead, *(-place - 1 for place in ahead)]
        return list({bot.people[place] for place in places} - self._stopped)

    def say(self, bot, people, text):
        if people:
            self.stack.sandbox.post("/say", {"from": people, "to": bot.telegram_id, "text": text})

    def pause(self, seconds):
        with self._pausing:
            api = self.stack.api
            sending = insist(api, "GET", "campaigns/?status=sending").json()["results"]
            if not sending:
                return
            campaign = self.random.choice(sending)["id"]
            if not insist(api, "POST", f"campaigns/{campaign}/pause/").ok:
                return
            began = time.time()
            time.sleep(seconds)
            self.pauses[campaign].append((began, time.time()))
            insist(api, "POST", f"campaigns/{campaign}/resume/")
