"""Takes the README's pictures from a demo in a temporary home: `make screenshots`."""

import argparse
import io
import json
import shutil
from itertools import product
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from tests.support.stack import CHECKOUT, Stack

IMAGES = CHECKOUT / "docs" / "images"
LARGEST = 200_000
SIZES = {"wide": {"width": 1360, "height": 900}, "narrow": {"width": 390, "height": 844}}
LANGUAGES = {"light": "en", "dark": "es"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    what = "instead, take every main page, wide and narrow, in both schemes and languages"
    parser.add_argument("--all", type=Path, metavar="FOLDER", help=what)
    folder = parser.parse_args().all
    with Stack() as stack, sync_playwright() as playwright:
        fill(stack)
        # With none on PATH, Playwright uses the one that it installed.
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = logged_in(browser, stack.info)
        if folder:
            take_all(page, stack, folder)
        else:
            take_for_readme(page, stack)


def fill(stack):
    for command in ("demo_campaign", "demo_data"):
        result = stack.pregon(command, stdin=json.dumps(stack.info))
        if result.returncode:
            raise SystemExit(result.stdout + result.stderr)


def logged_in(browser, info):
    page = browser.new_page(base_url=info["url"], viewport=SIZES["wide"])
    page.on("pageerror", lambda error: print(f"{page.url}: {error}"))
    page.on("console", lambda said: said.type == "error" and print(f"{page.url}: {said.text}"))
    page.goto("/admin/")
    page.fill("[name=username]", info["username"])
    page.fill("[name=password]", info["password"])
    page.press("[name=password]", "Enter")
    page.wait_for_selector("#sidebar")
    return page


def start_sending(stack):
    """A campaign that stays under way for some minutes."""
    [account] = stack.api.results("accounts/")
    message = {"text": "The terrace is open again, {{ first_name }}."}
    body = {"name": "The terrace is open", "message": message}
    made = stack.api.post("campaigns/", body | {"audience": {"account": account["id"]}})["id"]
    stack.wait_until(lambda: stack.api.get(f"campaigns/{made}/")["counts"]["sent"] > 100, "sending")
    stack.api.patch(f"accounts/{account['id']}/", {"messages_per_second": 0.5})


def composer(stack):
    [draft] = stack.api.results("campaigns/", status="draft")
    return f"/admin/campaigns/campaign/{draft['id']}/edit/"


def take_for_readme(page, stack):
    start_sending(stack)
    IMAGES.mkdir(exist_ok=True)
    pictures = [("home", "/admin/", "progress"), ("composer", composer(stack), ".tg-bubble")]
    for name, path, awaited in pictures:
        page.goto(path, wait_until="networkidle")
        page.wait_for_selector(awaited)
        picture, file = Image.open(io.BytesIO(page.screenshot())), IMAGES / f"{name}.png"
        picture.convert("RGB").save(file, optimize=True)
        if file.stat().st_size > LARGEST:
            raise SystemExit(f"{file} is larger than {LARGEST:,} bytes.")
        print(file)


def take_all(page, stack, folder):
    """Each page in the sidebar, the first row of each list, and the composer."""
    start_sending(stack)
    listed = page.eval_on_selector_all("#sidebar nav a", "all => all.map(a => a.pathname)")
    for scheme, path in product(LANGUAGES, [composer(stack), *listed]):
        # The console reads the scheme only as a page loads.
        page.emulate_media(color_scheme=scheme)
        page.set_extra_http_headers({"Accept-Language": LANGUAGES[scheme]})
        take(page, path, folder / scheme)
        if row := page.query_selector("#result_list tbody a, a.inbox-row"):
            take(page, row.get_attribute("href"), folder / scheme)
    print(folder)


def take(page, path, folder):
    name = path.partition("?")[0].removeprefix("/admin/").strip("/").replace("/", "-") or "home"
    page.goto(path, wait_until="networkidle")
    for size, viewport in SIZES.items():
        page.set_viewport_size(viewport)
        page.screenshot(path=folder / f"{name}.{size}.png", full_page=True, animations="disabled")
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        print(f"{path} is wider than a phone.")


if __name__ == "__main__":
    main()
