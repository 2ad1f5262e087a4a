"""Logins and limits."""

from config.settings import env

COOLDOWN_EPISODES = env.integer(
    "PREGON_COOLDOWN_EPISODES", 3, "This many flood episodes in an hour start a cooldown."
)
COOLDOWN_HOURS = env.number("PREGON_COOLDOWN_HOURS", 24, "A cooldown's length.")
