from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from accounts.workspaces.errors import Refusal
from campaigns.feeds import reading, wording
from campaigns.feeds.reading import Entry
from messaging.content import Renderer

RSS = """<?xml version="1.0" encoding="{encoding}"?>
<rss version="2.0"><channel><title>Shop</title><item>
  <guid isPermaLink="false">7</guid><title>{title}</title><link>/a b?x=1&amp;y=2</link>
  <pubDate>Mon, 01 Mar 2027 10:00:00 +0100</pubDate>
  <description><![CDATA[<p>One&nbsp;<b>two</b></p><script>no()</script><p>1 &lt; 2]]></description>
</item></channel></rss>"""

ATOM = b"""<feed xmlns="http://www.w3.org/2005/Atom"><title>Shop</title><entry>
  <id>urn:7</id><title>Use &lt;b&gt;</title><updated>2027-03-01T09:00:00Z</updated>
  <link rel="edit" href="/edit"/><link href="https://shop.example/7"/>
  <author><name>Ann</name></author>
  <content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">A<br/>B</div></content>
</entry></feed>"""

WHEN = datetime(2027, 3, 1, 9, tzinfo=UTC)


def read(body, content_type=""):
    return reading.read(body, url="https://shop.example/feed", content_type=content_type)


def rss(title="Sale", encoding="utf-8"):
    return RSS.format(title=title, encoding=encoding)


def test_rss_and_atom_give_plain_text():
    link = "https://shop.example/a%20b?x=1&y=2"
    assert read(rss().encode()) == [Entry("7", "Sale", link, "One two\n\n1 < 2", "", WHEN, "Shop")]
    assert read(ATOM) == [
        Entry("urn:7", "Use <b>", "https://shop.example/7", "A\nB", "Ann", WHEN, "Shop")
    ]


@pytest.mark.parametrize(
    ("title", "declared", "real", "header"),
    [
        ("Скидки", "windows-1251", "cp1251", "text/xml"),
        ("Скидки", "windows-1251", "cp1251", "text/xml; charset=UTF-8"),
        ("Скидки", "utf-8", "koi8-r", "text/xml; charset=koi8-r"),
        ("Скидки", "utf-8", "utf-8-sig", "text/html; charset=iso-8859-1"),
        ("Скидки", "utf-16", "utf-16", ""),
        ("“Café”", "iso-8859-1", "cp1252", ""),
        ("“Café”", "utf-8", "cp1252", "text/xml; charset=nonsense"),
    ],
)
def test_each_encoding_reads_the_same(title, declared, real, header):
    assert read(rss(title, declared).encode(real), header)[0].title == title


@pytest.mark.parametrize(
    ("written", "title"),
    [("Q&A", "Q&A"), ("It&rsquo;s", "It’s"), ("A &amp;amp; B", "A & B"), ("A\x00\x08\n B", "A B")],
)
def test_common_mistakes_are_forgiven(written, title):
    assert read(b"\n  " + rss(written).encode())[0].title == title


BOMB = '<!DOCTYPE rss [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;&a;">]><rss'


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (rss("&b;").replace("<rss", BOMB).encode(), "entities"),
        (rss("&b;", "utf-16").replace("<rss", BOMB).encode("utf-16"), "entities"),
        (b"<!doctype html><html><title>Shop</title></html>", "not_a_feed"),
        (b"", "empty"),
        (rss().encode()[:-60], "cut_short"),
        (rss("<b/>" * reading.MOST_TAGS).encode(), "too_large"),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_is_refused_with_its_cause(body, code):
    with pytest.raises(Refusal) as raised:
        read(body)

    assert raised.value.code == code


def test_markup_that_would_take_minutes_is_given_up_on(settings):
    settings.FEED_SECONDS = 0.5

    with pytest.raises(Refusal, match="too damaged"):
        read(rss("<a " * 150_000).encode())


def test_entities_behind_a_decoy_are_not_expanded():
    (entry,) = read(rss("&b;").replace("<rss", f"<!-- <item> -->{BOMB}").encode())

    assert "aaaa" not in entry.title


_PIECES = [
    "{{ x }}",
    "{%",
    "%}",
    "-%}",
    '"',
    "'",
    "\\",
    "%22",
    "+",
    "**",
    "<b>",
    "&lt;",
    "\n",
    "é",
    " ",
]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.sampled_from(_PIECES), max_size=8).map("".join))
def test_a_value_stays_text_through_the_campaigns_own_liquid(value):
    template = {"text": "**A{{ item_title }}Z** {{ first_name }}", "format": "markdown"}

    body = Renderer(wording.fill(template, Entry(title=value))).render({"first_name": "Ann"})

    assert body.text == f"A{value}Z Ann"
    assert [(e.type, e.length) for e in body.entities] == [("bold", len(value) + 2)]
