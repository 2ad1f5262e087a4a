"""The inbox and sequences."""

from config.settings import env

INBOX_ANSWER_HOURS = env.number(
    "PREGON_ANSWER_HOURS", 48, "A message this soon after a broadcast counts as its answer."
)
INBOX_FILE_BYTES = 2**20 * env.integer(
    "PREGON_INBOX_FILE_MB", 20, "The largest received file that the inbox fetches."
)
INBOX_RULE_REST_SECONDS = env.number(
    "PREGON_RULE_REST_SECONDS",
    60,
    "A keyword rule acts for one contact at most once in this time, which may be up to an hour.",
)
INBOX_RULES_AN_HOUR = env.integer(
    "PREGON_RULES_AN_HOUR", 10, "The most times that keyword rules act for one contact in an hour."
)
