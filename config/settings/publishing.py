"""Media, Stories, tracked links and feeds."""

from config.settings import env

MEDIA_MAX_MB = env.integer(
    "PREGON_MEDIA_MAX_MB", 200, "The largest media file, in MB. Telegram takes 2,000 at most."
)
