from urllib.parse import urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from campaigns.links.authorship import Authorship
from campaigns.links.utm import Tagger
from messaging.content import Message

TAGS = "utm_source=tele%20gram&utm_campaign=a%26b"


@pytest.mark.parametrize(
    ("url", "tagged"),
    [
        ("https://a.example", f"https://a.example?{TAGS}"),
        ("https://a.example/?x=%7e&y#top?", f"https://a.example/?x=%7e&y&{TAGS}#top?"),
        ("https://a.example/?utm_source=me", "https://a.example/?utm_source=me&utm_campaign=a%26b"),
        ("https://t.me/shop_bot?start=x", "https://t.me/shop_bot?start=x"),
    ],
)
def test_tags_are_added_and_nothing_else_changes(url, tagged):
    assert Tagger({"source": "tele gram", "campaign": "a&b", "term": ""})(url) == tagged


@pytest.mark.parametrize(
    ("written", "url", "parts"),
    [
        ("See https://a.example.", "https://a.example", ("https://a.example", "")),
        ("See https://a.example: now", "https://a.example", ("https://a.example", "")),
        (
            '<a href="https://a.example/?x&amp;y">',
            "https://a.example/?x&y",
            ("https://a.example/?x&y", ""),
        ),
        (
            "https://a.example/u/{{ username }}?x",
            "https://a.example/u/ann?x",
            ("https://a.example/u/", "ann?x"),
        ),
        (
            "https://a.example/ {{ username }}",
            "https://a.example/else",
            ("https://a.example/", "else"),
        ),
        ("https://a.example{{ username }}", "https://a.example.evil.example/", None),
        ("https://{{ username }}/", "https://evil.example/", None),
        ("https://a.example/ {{ username }}", "https://a.exam", None),
        ("https://a.example/ {{ username }}", "https://a.example@evil.example/", None),
    ],
)
def test_only_an_address_whose_host_the_author_wrote_is_theirs(written, url, parts):
    assert Authorship(Message(written)).split(url) == parts


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text("./\\@:?#%e1-_", max_size=8))
def test_no_value_leads_a_tracked_link_to_another_host(value):
    authorship = Authorship(Message("https://a.example https://a.example{{ username }}"))

    parts = authorship.split(f"https://a.example{value}")

    assert parts is None or urlsplit("".join(parts)).netloc == "a.example"
