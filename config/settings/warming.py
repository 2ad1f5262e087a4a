"""The ramp, account checks, and when a mailing pauses itself."""

from config.settings import env

RAMP_USE_PERCENT = env.number(
    "PREGON_RAMP_USE_PERCENT", 50, "The share of its daily limit that a day must use to count."
)
RAMP_STOP_PERCENT = env.number(
    "PREGON_RAMP_STOP_PERCENT", 5, "The rate of stops and blocks that moves an account down."
)
CHECK_HOURS = env.number(
    "PREGON_CHECK_HOURS", 6, "How often each account is checked. 0: only on demand."
)
PAUSE_SAMPLE = env.integer(
    "PREGON_PAUSE_SAMPLE", 200, "The outcomes that a mailing needs before it can pause itself."
)
PAUSE_STOP_PERCENT = env.number(
    "PREGON_PAUSE_STOP_PERCENT", 5, "The rate of stops and blocks that pauses a mailing. 0: never."
)
PAUSE_ERROR_PERCENT = env.number(
    "PREGON_PAUSE_ERROR_PERCENT", 20, "The rate of errors that pauses a mailing. 0: never."
)
