"""A shop signs a customer up, tells them about an order, and reads their answer.

    PREGON_HOME=/tmp/trial PREGON_ALLOW_PRIVATE_ADDRESSES=1 pregon up --sandbox
    python examples/order_updates.py /tmp/trial/sandbox.json

The calls to `sandbox` play the customer and their phone. The rest is what your own code would do.
"""

import json
import queue
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import requests
from standardwebhooks import Webhook, WebhookVerificationError

CUSTOMER = 6_100_000_001


def client(base, **fixed_headers):
    session = requests.Session()
    session.trust_env = False

    def call(method, path, body=None, headers=None):
        headers = fixed_headers | (headers or {})
        response = session.request(method, base + path, json=body, headers=headers, timeout=30)
        if not response.ok:
            sys.exit(f"{method} {path}: {response.text}")
        return response.json() if response.content else None

    return call


class Shop(HTTPServer):
    """Receives webhooks, and keeps those whose signature is right."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Receiver)
        self.secret, self.events = None, queue.Queue()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def wait_for(self, kind, **data):
        while True:
            event = self.events.get(timeout=60)
            if event["type"] == kind and data.items() <= event["data"].items():
                return event["data"]


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            self.server.events.put(Webhook(self.server.secret).verify(body, dict(self.headers)))
            self.send_response(204)
        except WebhookVerificationError:
            self.send_response(400)
        self.end_headers()

    def log_message(self, *_):
        pass


def sign_up(api, sandbox, shop, bot, account):
    # The link ties whoever opens it to the shop's own id for them.
    link = api("POST", "signup-links/", {"account": account, "external_id": "user-77"})["url"]
    [payload] = parse_qs(urlsplit(link).query)["start"]
    sandbox("POST", "people", {"people": [{"id": CUSTOMER, "first_name": "Ann"}]})
    sandbox("POST", "say", {"from": [CUSTOMER], "to": bot["id"], "text": f"/start {payload}"})
    contact = shop.wait_for("contact.linked")["contact"]
    print(f"Signed up by link as contact {contact}.")


def tell_of_an_order(api, shop, account):
    # Under one key, a repeat after a time-out is harmless.
    key = {"Idempotency-Key": uuid.uuid4().hex}
    update = {
        "account": account,
        "external_id": "user-77",
        "message": {"text": "Order {{ order }} is on its way, {{ first_name }}."},
        "variables": {"order": 1042},
        "reference": "order-1042",
    }
    api("POST", "messages/", update, key)
    api("POST", "messages/", update, key)
    sent = shop.wait_for("delivery.sent", reference="order-1042")
    print(f"Verified webhook: delivery.sent for order-1042, as message {sent['message_id']}.")


def read_the_reply(api, sandbox, shop, bot, account):
    sandbox("POST", "say", {"from": [CUSTOMER], "to": bot["id"], "text": "Thank you!"})
    shop.wait_for("message.received", text="Thank you!")
    found = api("GET", f"conversations/?telegram_id={CUSTOMER}&account={account}")["results"]
    messages = api("GET", f"conversations/{found[0]['id']}/messages/")["results"]
    print("The reply:", [each["text"] for each in messages if each["direction"] == "in"][-1])


def main(details):
    api = client(f"{details['url']}/api/v1/", Authorization=f"Bearer {details['api_key']}")
    sandbox = client(f"{details['sandbox_url']}/")
    bot = sandbox("POST", "bots", {})
    account = api("POST", "accounts/", {"bot_token": bot["token"]})["id"]

    shop = Shop()
    kinds = ["contact.linked", "delivery.sent", "message.received"]
    url = f"http://127.0.0.1:{shop.server_port}/"
    webhook = api("POST", "webhooks/", {"url": url, "kinds": kinds})
    shop.secret = webhook["secret"]

    sign_up(api, sandbox, shop, bot, account)
    tell_of_an_order(api, shop, account)
    read_the_reply(api, sandbox, shop, bot, account)

    on_the_phone = sandbox("GET", f"messages?from={bot['id']}")["messages"]
    orders = [each["text"] for each in on_the_phone if each["text"].startswith("Order")]
    print(f"Posted twice; {len(orders)} arrived: {orders[0]}")
    api("DELETE", f"webhooks/{webhook['id']}/")


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()))
