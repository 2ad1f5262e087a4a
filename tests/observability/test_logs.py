import json
import logging
import sys

import pytest
from django.core.exceptions import ImproperlyConfigured
from hypothesis import given, settings
from hypothesis import strategies as st

from observability.logs import entries, privacy, sentry


def line(logger, message, *arguments, exc_info=None):
    record = logging.LogRecord(logger, logging.ERROR, "", 1, message, arguments, exc_info)
    return entries.Formatter().format(record)


def failure(text):
    try:
        try:
            int(text)
        except ValueError as error:
            raise RuntimeError(text) from error
    except RuntimeError:
        return sys.exc_info()


def test_an_exception_and_its_cause_show_their_place_and_type_but_no_text():
    entry = json.loads(line("messaging", "Delivery %s failed.", 7, exc_info=failure("Dear Ana")))
    assert (entry["message"], entry["error"]) == ("Delivery 7 failed.", "RuntimeError")
    assert "in failure" in entry["traceback"]
    assert "ValueError: [withheld]" in entry["traceback"]
    assert "Ana" not in entry["traceback"]


def test_the_ids_on_an_exceptions_cause_reach_the_line():
    exc_info = failure("Dear Ana")
    exc_info[1].__cause__.log_ids = {"campaign_id": 41}
    assert json.loads(line("celery", "The job failed.", exc_info=exc_info))["campaign_id"] == 41


def test_an_operator_can_ask_for_plain_lines_and_the_exceptions_text(settings):
    settings.LOG_JSON, settings.LOG_ERROR_TEXT = False, True
    first, *_, last = line("messaging", "Oh.", exc_info=failure("Dear Ana")).splitlines()
    assert first.endswith(" ERROR messaging Oh.")
    assert last == "RuntimeError: Dear Ana"


def test_another_librarys_arguments_are_withheld():
    entry = json.loads(line("axes.handlers", "%d failures for %s", 5, "a password, mistyped"))
    assert entry["message"] == "5 failures for [withheld]"


@pytest.mark.parametrize(
    ("text", "private"),
    [
        ("bot 7012345:AAHdqTcvCH1vGWJxfSeofSAs0K5PALDsaw gone", "AAHdq"),
        ("bot 7012345678:AAHdqTcvCHavGWJxfSeofSAsaKaPALDsaw gone", "AAHdq"),
        ("call +34600111222 gone", "600111"),
        ("redis://:hunter2@cache:6379 gone", "hunter2"),
        ("GET /contacts/?q=Ana gone", "Ana"),
        ("ana@example.org gone", "ana"),
    ],
)
def test_patterns_catch_what_slips_into_a_message(text, private):
    assert private not in privacy.scrub(text)
    assert privacy.scrub(text).endswith(" gone")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(), st.lists(st.text() | st.integers() | st.binary(), max_size=3))
def test_any_record_becomes_one_line_of_json(message, arguments):
    written = line("accounts", message, *arguments)
    assert len(written.splitlines()) == 1
    assert json.loads(written)["level"] == "ERROR"


def test_a_request_keeps_its_proxys_id_only_if_it_looks_like_one(client):
    def answered(given):
        return client.get("/healthz", headers={"X-Request-ID": given})["X-Request-ID"]

    assert answered("0123456789abcdef") == "0123456789abcdef"
    assert len(answered("Dear Ana")) == 32


def test_a_mistyped_dsn_is_refused_by_name(settings):
    settings.SENTRY_DSN = "sentry"
    with pytest.raises(ImproperlyConfigured, match="SENTRY_DSN must look like"):
        sentry.start()
