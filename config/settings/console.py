"""How the console looks."""

CONSOLE_APPS = ["unfold", "unfold.contrib.filters", "django.contrib.admin"]

UNFOLD = {"SITE_TITLE": "Pregon", "SITE_HEADER": "Pregon", "SITE_URL": None}
