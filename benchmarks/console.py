"""The console's pages, with a million contacts and five million rows in the log."""

import html
import re
import time
from statistics import median
from urllib.parse import urljoin

import requests

from benchmarks import scale, seeding

TARGET_MS = 500

_LISTS = """
from django.contrib import admin
from django.urls import reverse
from accounts.workspaces.console.pages import PAGES
for model in admin.site._registry:
    print(reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist"))
for name, page in PAGES.items():
    if page.section:
        print(reverse(f"admin:{name}"))
"""
_COLUMNS = """
SELECT column_name FROM information_schema.columns
WHERE table_name = %s AND column_name <> 'id' AND is_generated = 'NEVER'
"""
# A thousand matches, and a hundred thousand, all at the far end of the list; and none.
_SEARCHES = ("P5000000", "P50000", "nobody")
_LINK = re.compile(r'(?:href|hx-get)="([^"#]+)"')


def run(bench):
    with bench.stack(limits=True) as stack:
        campaigns, contact = _seed(bench, stack)
        browser = _Browser(stack.info)
        listed = stack.pregon("shell", "--verbosity=0", "--command", _LISTS)
        listed.check_returncode()
        lists = listed.stdout.split()
        rows = [f"/admin/campaigns/campaign/{pk}/change/" for pk in campaigns]
        rows.append(f"/admin/audience/contact/{contact}/change/")
        paths = [
            *lists,
            *(each for path in lists for each in browser.narrowings(path)),
            *rows,
            *(each for path in rows for each in browser.parts(path)),
        ]
        took = {path: browser.time(path, bench.repeats) for path in dict.fromkeys(paths)}
    _report(bench, {path: ms for path, ms in took.items() if ms is not None})


def _report(bench, took):
    size = f"{bench.size(1_000_000):,} contacts, {bench.size(5_000_000):,} log rows"
    target, home = f"under {TARGET_MS} ms", took["/admin/"]
    bench.row(f"the home page; {size}", f"{home:.0f} ms", target, home < TARGET_MS)
    slowest, *rest = sorted(took, key=took.get, reverse=True)
    measured = f"{took[slowest]:.0f} ms (`{slowest}`); median {median(took.values()):.0f} ms"
    work = f"the slowest of {len(took)} console pages"
    bench.row(work, measured, target, took[slowest] < TARGET_MS)
    for path in rest:
        if took[path] >= TARGET_MS:
            bench.row(f"`{path}`", f"{took[path]:.0f} ms", target, False)


def _seed(bench, stack):
    """One person's real rows are copied for the rest. Then a second campaign starts to send."""
    bot = seeding.new_bot(stack, 1)
    for text in ("/start", "Are you open on Sunday?"):
        stack.sandbox.post("/say", {"from": [bot.people[0]], "to": bot.telegram_id, "text": text})
    stack.wait_until(lambda: stack.api.results("conversations/", unanswered=True), "a question")
    done = seeding.launch(bot)
    stack.wait_until(lambda: stack.api.get(f"campaigns/{done}/")["status"] == "done", "a campaign")
    [(contact,)] = stack.sql("SELECT id FROM audience_destination")

    seeding.subscribe(stack, bot, bench.size(1_000_000) - 1)
    _copy_history(stack, contact, conversations=bench.size(100_000))
    scale.pad_the_log(stack, bench.size(5_000_000))
    sending = seeding.launch(bot, "Hi {{ first_name }}, the terrace is open.")
    expanding = "SELECT FROM campaigns_campaign WHERE stage <> '' OR status = 'pending'"
    stack.wait_until(lambda: not stack.sql(expanding), "the expansion", timeout=900)
    scale.settle(stack)
    return [done, sending], contact


def _copy_history(stack, contact, conversations):
    others = f"audience_subscription other WHERE other.contact_id > {contact}"
    _copy(stack, "audience_consentrecord", others, subscription_id="other.id")
    _copy(stack, "messaging_delivery", others, destination_id="other.contact_id")
    _copy(
        stack,
        "inbox_conversation",
        f"{others} LIMIT {conversations}",
        contact_id="other.contact_id",
    )
    threads = f"inbox_conversation other WHERE other.contact_id > {contact}"
    _copy(stack, "inbox_entry", threads, conversation_id="other.id")
    sent = f"messaging_delivery other WHERE other.destination_id > {contact}"
    _copy(stack, "messaging_logentry", sent, delivery_id="other.id")


def _copy(stack, table, for_each, **changes):
    """The table's newest row, once for each row of `for_each`."""
    names = [name for (name,) in stack.sql(_COLUMNS, [table])]
    values = (changes.get(name, f'model."{name}"') for name in names)
    columns = ", ".join(f'"{name}"' for name in names)
    model = f"(SELECT * FROM {table} ORDER BY id DESC LIMIT 1) model"
    stack.sql(
        f"INSERT INTO {table} ({columns}) SELECT {', '.join(values)} FROM {model}, {for_each}"
    )


class _Browser:
    """Logged in as the first user, who is an operator and so sees every list."""

    def __init__(self, info):
        self._url, self._session = info["url"], requests.Session()
        self._session.trust_env = False
        login = f"{self._url}/admin/login/?next=/admin/"
        token = re.search(r'"csrfmiddlewaretoken" value="(\w+)"', self._session.get(login).text)[1]
        form = {name: info[name] for name in ("username", "password")}
        entered = self._session.post(login, form | {"csrfmiddlewaretoken": token})
        if entered.url != f"{self._url}/admin/":
            raise RuntimeError(f"Logging in ended at {entered.url}.")

    def narrowings(self, path):
        """The filters, orders and pages that a list offers, and its search."""
        text = self._get(path).text
        searches = [f"{path}?q={word}" for word in _SEARCHES if 'name="q"' in text]
        return [each for each in self._links(path, text) if each.startswith(f"{path}?")] + searches

    def parts(self, path):
        """The panels and pages of one row."""
        below = path.removesuffix("change/")
        return [each for each in self._links(path, self._get(path).text) if each.startswith(below)]

    def time(self, path, repeats):
        """The median in milliseconds, after one request to warm up. None for a download."""
        with self._get(path, stream=True) as first:
            if "Content-Disposition" in first.headers:
                return None
        took = []
        for _ in range(repeats):
            began = time.perf_counter()
            self._get(path)
            took.append(1000 * (time.perf_counter() - began))
        return median(took)

    def _get(self, path, **options):
        response = self._session.get(self._url + path, timeout=120, **options)
        response.raise_for_status()
        return response

    def _links(self, path, text):
        return [urljoin(path, html.unescape(link)) for link in _LINK.findall(text)]
