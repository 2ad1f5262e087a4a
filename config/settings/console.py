"""How the console looks."""

UNFOLD = {"SITE_TITLE": "Pregon", "SITE_HEADER": "Pregon", "SITE_URL": None}
