"""One seeded run: campaigns, single sends and chatter under faults, then quiet, then the checks."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random

import psycopg

from benchmarks import seeding
from benchmarks.chaos import probes
from benchmarks.chaos.arrivals import Arrivals
from benchmarks.chaos.checker import Checker
from benchmarks.chaos.faults import Faults
from benchmarks.chaos.traffic import Traffic
from tests.support.stack import Stack

COPIES = {"high": 2, "normal": 2, "listen": 2}

_OPEN = """
SELECT (SELECT count(*) FROM messaging_delivery WHERE status = 'queued')
     + (SELECT count(*) FROM messaging_delivery WHERE status = 'sending')
     + (SELECT count(*) FROM campaigns_campaign WHERE status <> 'done')
     + (SELECT count(*) FROM updates_queuedupdate WHERE failures = 0 OR retry_at IS NOT NULL)
"""
_MADE = "SELECT count(*) FROM messaging_delivery"
_DUE_OF = "SELECT account_id, count(*) FROM messaging_delivery WHERE status = 'queued' GROUP BY 1"


@dataclass
class Plan:
    seed: int = 1
    deliveries: int = 100_000
    faults: int = 200
    bots: int = 16
    subscribers: int = 1000
    seconds_between_faults: float = 2.5
    lease_seconds: float = 6
    patience: float = 600

    def environment(self):
        return {
            "PREGON_LEASE_SECONDS": self.lease_seconds,
            "PREGON_REQUEST_SECONDS": self.lease_seconds / 2,
            "PREGON_RETRY_SECONDS": "0.5,1,2,4",
            "PREGON_TURN_SECONDS": 20,
        }


@dataclass
class Report:
    states: Counter = field(default_factory=Counter)
    faults: Counter = field(default_factory=Counter)
    findings: dict = field(default_factory=dict)
    #: Messages that had arrived when the last fault began.
    under_faults: int = 0
    seconds: float = 0

    @property
    def wrong(self):
        return {check: found for check, found in self.findings.items() if found}


def stack_for(plan, bug=None, **options):
    planted = {"DJANGO_SETTINGS_MODULE": "benchmarks.chaos.planted", "PLANTED_BUG": bug}
    return Stack(**{"copies": COPIES} | options, env=plan.environment() | (planted if bug else {}))


class Storm:
    def __init__(self, stack, plan, say=lambda line: None):
        self.stack, self.plan, self.say = stack, plan, say
        self.random = Random(plan.seed)
        stack.sandbox.put("/settings", {"latency_ms": 20})
        bots = [seeding.new_bot(stack, plan.subscribers) for _ in range(plan.bots)]
        self.traffic = Traffic(stack, bots, Random(plan.seed + 1))
        self.faults = Faults(stack, self.traffic, plan.lease_seconds)
        self.arrivals = Arrivals(stack, self.traffic, crowd=max(30, plan.subscribers // 4))
        self.report = Report()

    def run(self, only=None):
        """`only` names the faults to draw from."""
        began = time.monotonic()
        with ThreadPoolExecutor(64) as threads:
            striking = []
            keeping_busy = threads.submit(self._keep_busy, striking)
            for fault in self._draw(only):
                time.sleep(self.random.expovariate(1 / self.plan.seconds_between_faults))
                striking.append(threads.submit(self._strike, fault, Random(self.random.random())))
            tallies = self.stack.sandbox.get("/stats")["accounts"].values()
            self.report.under_faults = sum(each["messages"] for each in tallies)
            # One fault that fails must not cost a long run its checks.
            failed = [repr(error) for strike in striking if (error := strike.exception())]
            deaf = [queue for s in striking if not s.exception() for queue in s.result()]
            keeping_busy.result()
        self._wait_for_quiet()
        checker = Checker(self.stack, self.traffic, self.faults.freezes)
        self.report.findings = checker.findings() | {
            "workers that took no new work": deaf,
            "faults that could not be injected": failed,
        }
        self.report.states = Counter(row.status for row in checker.rows)
        self.report.seconds = time.monotonic() - began
        return self.report

    def _draw(self, only):
        """Every kind once, then the rest by weight."""
        every = self.faults.menu() | self.arrivals.menu()
        menu = {f: w for f, w in every.items() if not only or f.__name__ in only}
        extra = max(0, self.plan.faults - len(menu))
        drawn = [*menu, *self.random.choices(list(menu), list(menu.values()), k=extra)]
        self.random.shuffle(drawn)
        return drawn

    def _strike(self, fault, random):
        self.report.faults[fault.__name__] += 1
        self.say(f"{sum(self.report.faults.values()):4} {fault.__name__.replace('_', ' ')}")
        fault(random)
        return [(fault.__name__, queue) for queue in probes.deaf_queues(self.stack)]

    def _keep_busy(self, striking):
        """Every bot has bulk work until the faults are over and the deliveries are reached."""

        def faults_go_on():
            return len(striking) < self.plan.faults or not all(each.done() for each in striking)

        while (faulting := faults_go_on()) or self._too_few():
            for bot in self._running_dry():
                if len(striking) < self.plan.faults or self._too_few():
                    self.traffic.launch(bot)
            if faulting:
                self.traffic.send_singles()
                self.traffic.chat()
            time.sleep(1.5)

    def _too_few(self):
        with suppress(psycopg.OperationalError):
            return self.stack.sql(_MADE)[0][0] < self.plan.deliveries
        return True

    def _running_dry(self):
        with suppress(psycopg.OperationalError):
            pending = self.stack.sql("SELECT FROM campaigns_campaign WHERE status = 'pending'")
            queued = dict(self.stack.sql(_DUE_OF))
            low = min(300, self.plan.subscribers // 2)
            return [b for b in self.traffic.bots if not pending and queued.get(b.account, 0) < low]
        return []

    def _wait_for_quiet(self):
        """Nobody steps in: the stack has to finish by itself, or be judged as it stands."""
        self.say("The faults are over. Waiting for the stack to finish.")
        deadline, quiet_since = time.monotonic() + self.plan.patience, time.monotonic()
        while time.monotonic() < deadline and not self._lost_a_session():
            if self.stack.sql(_OPEN) != [(0,)] or not self._all_connected():
                quiet_since = time.monotonic()
            elif time.monotonic() - quiet_since > 2:
                return
            time.sleep(0.5)

    def _lost_a_session(self):
        found = self.stack.sandbox.get("/violations")["violations"]
        return any(each["kind"] == "parallel_connection" for each in found)

    def _all_connected(self):
        accounts = (self.stack.sandbox.get(f"/accounts/{b.telegram_id}") for b in self.traffic.bots)
        return all(account["connections_open"] for account in accounts)
