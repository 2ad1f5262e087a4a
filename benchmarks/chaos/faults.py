"""The faults. Each runs in a thread of its own, so they overlap."""

import os
import signal
import threading
import time
from contextlib import contextmanager, suppress

import psutil
import redis

HOLDERS = ["normal", "normal", "normal", "high", "listen", "listen"]


class Faults:
    def __init__(self, stack, traffic, lease_seconds):
        self.stack, self.traffic, self.lease_seconds = stack, traffic, lease_seconds
        self.freezes = []
        # The one pair that is beyond the lease: a frozen holder that also loses its database.
        self._freeze_or_database = threading.Lock()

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

    def answer_500(self, random):
        self._mood(random, error="INTERNAL", times=random.randint(1, 12))

    def pause_and_resume(self, random):
        self.traffic.pause(random.uniform(2.5, 5))

    def have_people_stop(self, random):
        self.traffic.stop(random.choice(self.traffic.bots))
