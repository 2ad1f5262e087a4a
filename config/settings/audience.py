"""Contacts and segments."""

from config.settings import env

SEGMENT_COUNT_SECONDS = env.number(
    "PREGON_SEGMENT_COUNT_SECONDS", 10, "A segment's live count is given up after this long."
)
