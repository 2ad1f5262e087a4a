"""Fail unless the installed Pregon finds its own templates, static files and translations."""

import gettext
import os
import sys
from pathlib import Path

import django
from django.conf import settings
from django.contrib.staticfiles import finders
from django.template.loader import get_template


def found(checkout: Path) -> dict[str, str | None]:
    from config.stack.procfile import PROCFILE

    places = {
        "a template": get_template("console/page.html").origin.name,
        "a static file": finders.find("console/console.css"),
        "the Procfile": str(PROCFILE),
    }
    for source in checkout.glob("config/locale/*/LC_MESSAGES/*.po"):
        language = source.parents[1].name
        compiled = gettext.find(source.stem, settings.LOCALE_PATHS[0], [language])
        places[f"the translation {language}/{source.stem}"] = compiled
    return places


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    django.setup()
    for what, place in found(Path(sys.argv[1])).items():
        if not place or not Path(place).resolve(strict=True).is_relative_to(
            Path(sys.prefix).resolve()
        ):
            sys.exit(f"The installed package lacks {what}.")
        print(f"The installed package has {what}.")
