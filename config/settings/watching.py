"""Logs, metrics and error reports."""

from config.settings import env

METRICS_TOKEN = env.secret("PREGON_METRICS_TOKEN", "The bearer token that `/metrics` asks for.")

WATCHING_APPS: list[str] = []
WATCHING_MIDDLEWARE = ["observability.middleware.WatchingMiddleware"]

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
}
