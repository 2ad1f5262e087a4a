"""The customer API and webhooks."""

API_APPS = ["rest_framework"]
