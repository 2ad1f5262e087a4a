"""Media, Stories, tracked links and feeds."""

from config.settings import env

MEDIA_MAX_MB = env.integer(
    "PREGON_MEDIA_MAX_MB", 200, "The largest media file, in MB. Telegram takes 2,000 at most."
)
FEED_SECONDS = env.number(
    "PREGON_FEED_SECONDS", 20, "How long a feed may take to arrive, and again to parse."
)
FEED_MAX_MB = env.integer("PREGON_FEED_MAX_MB", 5, "The largest feed, in MB.")
