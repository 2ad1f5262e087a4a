import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from accounts.logins import credentials
from accounts.workspaces.errors import Refusal

TOKEN = "123456:" + "aB_-9" * 7


@pytest.mark.parametrize(
    "typed",
    [
        "+34600123456",
        "34 600 123 456",
        "0034 (600) 123-456",
        "\u202a+34\u00a0600\u2011123.456\u202c",
        "\uff0b\uff13\uff14600123456",
    ],
)
def test_a_number_reads_the_same_however_it_was_copied(typed):
    assert credentials.phone(typed).secret == "+34600123456"


@pytest.mark.parametrize("typed", [TOKEN, f"bot{TOKEN}", f"\u200b{TOKEN}\r\n"])
def test_a_token_reads_the_same_however_it_was_copied(typed):
    assert (credentials.token(typed).secret, credentials.token(typed).bot_id) == (TOKEN, 123456)


@pytest.mark.parametrize(("typed", "sent"), [("12 345", "12345"), (" blue sky ", "blue sky")])
def test_a_code_is_digits_or_words(typed, sent):
    assert credentials.code(typed) == sent


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    st.text(st.characters(exclude_categories=()), max_size=8),
    st.sampled_from(["", TOKEN, "+34600123456"]),
    st.sampled_from([credentials.token, credentials.phone, credentials.code]),
)
def test_any_text_is_refused_or_becomes_printable(noise, start, read):
    try:
        found = read(start + noise)
    except Refusal:
        return
    assert getattr(found, "secret", found).isprintable()
    assert read(getattr(found, "secret", found)) == found
