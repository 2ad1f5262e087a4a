"""Campaigns and their schedules."""

from config.settings import env

LATE_START_MINUTES = env.number(
    "PREGON_LATE_START_MINUTES", 60, "A campaign whose start was missed by more than this is held."
)
RECENTLY_ACTIVE_DAYS = env.number(
    "PREGON_RECENTLY_ACTIVE_DAYS",
    30,
    "Contacts active within this many days get a campaign first, unless it names a segment.",
)
EXPANSION_CHUNK = env.integer(
    "PREGON_EXPANSION_CHUNK",
    20_000,
    "The most deliveries that are made in one transaction.",
    least=1,
)
