"""The faults. Each runs in a thread of its own, so they overlap."""

import os
import signal
import threading
import time
from contextlib import contextmanager, suppress

import psutil
import redis

from benchmarks.chaos.traffic import insist

HOLDERS = ["normal", "normal", "high", "listen", "listen", "listen"]


class Faults:
    def __init__(self, stack, traffic, lease_seconds):
        self.stack, self.traffic, self.lease_seconds = stack, traffic, lease_seconds
        self.freezes = []
        # The one pair that is beyond the lease: a frozen holder that also loses its database.
        self._freeze_or_database = threading.Lock()
        self._logging_in = threading.Lock()

    def menu(self):
        """Each with its weight. One takes a seeded `random` of its own."""
        return {
            self.kill_a_holder: 4,
            self.freeze_a_holder: 2,
            self.kill_the_background_worker: 1,
            self.kill_beat: 1,
            self.empty_redis: 2,
            self.restart_redis: 1,
            self.restart_postgres: 1,
            self.cut_connections: 3,
            self.drop_answers: 3,
            self.order_a_flood_wait: 2,
            self.order_a_wait_on_another_method: 3,
            self.give_a_transport_error: 1,
            self.log_in_again: 2,
            self.make_a_mailing_long: 2,
            self.answer_500: 3,
            self.pause_and_resume: 2,
            self.have_people_stop: 3,
        }

    def _pid(self, name, random):
        """A process that is up and past starting, so that a fault has something to hit."""

        def settled():
            with suppress(psutil.NoSuchProcess):
                pids = self.stack.pids(name)
                return [pid for pid in pids if time.time() - psutil.Process(pid).create_time() > 4]
            return []

        return random.choice(self.stack.wait_until(settled, f"{name} to be up", timeout=120))

    def _signal(self, pid, number):
        with suppress(ProcessLookupError):
            os.kill(pid, number)

    def kill_a_holder(self, random):
        self._signal(self._pid(random.choice(HOLDERS), random), signal.SIGKILL)

    def kill_the_background_worker(self, random):
        self._signal(self._pid("background", random), signal.SIGKILL)

    def kill_beat(self, random):
        self._signal(self._pid("beat", random), signal.SIGKILL)

    def freeze_a_holder(self, random):
        with self._freeze_or_database, self._frozen(self._pid(random.choice(HOLDERS), random)):
            time.sleep(self.lease_seconds * random.choice([0.3, 0.8, 1.3]))

    @contextmanager
    def _frozen(self, pid):
        began = time.time()
        self._signal(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            self._signal(pid, signal.SIGCONT)
            self.freezes.append((began, time.time()))

    def empty_redis(self, random):
        def emptied():
            with suppress(redis.RedisError), redis.from_url(self.stack.info["redis_url"]) as server:
                return server.flushall()
            return False

        self.stack.wait_until(emptied, "Redis")

    def restart_redis(self, random):
        self._signal(self._pid("redis", random), signal.SIGKILL)

    def restart_postgres(self, random):
        with self._freeze_or_database:
            pid = self._pid("postgres", random)
            # A fast shutdown, or a crash with recovery from the log.
            self._signal(pid, random.choice([signal.SIGINT, signal.SIGQUIT]))
            self.stack.wait_until(lambda: self.stack.pids("postgres") not in ([], [pid]), "restart")
            time.sleep(self.lease_seconds / 3)

    def _mood(self, random, **fault):
        bot = random.choice(self.traffic.bots)
        body = {"account": bot.telegram_id, "after": random.randrange(20), **fault}
        self.stack.sandbox.post("/faults", body)

    def cut_connections(self, random):
        self._mood(random, drop="connection", times=random.randint(1, 2))

    def drop_answers(self, random):
        self._mood(random, drop=random.choice(["answer", "request"]), times=random.randint(1, 8))

    def order_a_flood_wait(self, random):
        self._mood(random, error=f"FLOOD_WAIT_{random.randint(1, 3)}", times=1)

    def order_a_wait_on_another_method(self, random):
        """Most last longer than the run, which cannot end if one of them stops the sending."""
        bot = random.choice(self.traffic.bots)
        lookup = {"account": bot.account, "text": "@our_news"}
        method, seconds, request = random.choice(
            [
                ("users.getFullUser", 3600, (f"accounts/{bot.account}/checks/", None)),
                ("contacts.resolveUsername", 46_800, ("chat-lookups/", lookup)),
                ("updates.getDifference", random.randint(1, 3), None),
            ]
        )
        fault = {"account": bot.telegram_id, "method": method, "error": f"FLOOD_WAIT_{seconds}"}
        self.stack.sandbox.post("/faults", fault)
        if request:
            insist(bot.api, "POST", *request)
        else:
            self.stack.sandbox.post("/disconnect", {"account": bot.telegram_id})

    def give_a_transport_error(self, random):
        self._mood(random, transport_error=random.choice([-404, -429]))

    def log_in_again(self, random):
        """With the same token beside the old session, or with a new one after that was revoked."""
        bot = random.choice(self.traffic.bots)
        path = f"accounts/{bot.account}/"

        def logged_in():
            account = insist(bot.api, "GET", path).json()
            return account["status"] != "logged_out" and account["login"]["step"] == "done"

        with self._logging_in:
            if random.random() < 0.5:
                revoke = f"/accounts/{bot.telegram_id}/revoke"
                bot.token = self.stack.sandbox.post(revoke, {"token": True})["token"]
            answer = insist(bot.api, "POST", f"{path}login/", {"bot_token": bot.token})
            if not answer.ok:
                raise RuntimeError(f"A second login was refused: {answer.text}")
            self.stack.wait_until(logged_in, "a second login", timeout=300)

    def make_a_mailing_long(self, random):
        """At this pace it takes over a minute, so its account moves to a bulk worker."""
        bot = random.choice(self.traffic.bots)
        for pace, seconds in [(1, 5), (None, 0)]:
            insist(bot.api, "PATCH", f"accounts/{bot.account}/", {"messages_per_second": pace})
            time.sleep(seconds)

    def answer_500(self, random):
        self._mood(random, error="INTERNAL", times=random.randint(1, 12))

    def pause_and_resume(self, random):
        self.traffic.pause(random.uniform(2.5, 5))

    def have_people_stop(self, random):
        self.traffic.stop(random.choice(self.traffic.bots))
