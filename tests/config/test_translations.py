import re

import pytest

from scripts import translations

PO = translations.LOCALES / "es" / "LC_MESSAGES" / "django.po"
#: What code fills in, and markup: %(name)s, {name}, {{ variable }} and <tag>.
PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[.\d]*[a-zA-Z%]|\{\{ \w+ \}\}|\{\w*\}|</?\w[^>]*>")


@pytest.fixture(scope="module")
def spanish():
    return translations.read(PO)


def test_every_text_has_a_translation(spanish):
    in_use = translations.updated(spanish)
    assert translations.untranslated(in_use) == [], "Run scripts/translations.py."
    assert {"Audit log", "Skip to the content", "Type to search"} <= {text.id for text in in_use}


def test_a_translation_has_the_placeholders_of_its_text(spanish):
    differing = [
        translated
        for message in list(spanish)[1:]
        for text, translated in zip(
            translations.forms(message.id), translations.forms(message.string), strict=True
        )
        if sorted(PLACEHOLDER.findall(text)) != sorted(PLACEHOLDER.findall(translated))
    ]
    assert differing == []


def test_the_compiled_catalogue_is_up_to_date(spanish):
    same = PO.with_suffix(".mo").read_bytes() == translations.compiled(spanish)
    assert same, "Run scripts/translations.py."


def test_texts_are_found_in_a_template_whatever_its_indentation(tmp_path):
    page = tmp_path / "page.html"
    page.write_text(
        '<p title="(">\n      {% translate "Open" context "verb" %}\n'
        "  {% blocktranslate count n=1 %}{{ n }} row{% plural %}{{ n }} rows{% endblocktranslate %}"
    )
    found = [(message.id, message.context) for message in translations.marked(page)]
    assert found == [("Open", "verb"), (("%(n)s row", "%(n)s rows"), None)]


def test_the_console_speaks_the_language_that_its_user_chose(console):
    assert "Profile and security" in console.get("/admin/profile/").text

    console.post("/admin/profile/", {"language": "es"})

    page = console.get("/admin/profile/").text
    assert "Perfil y seguridad" in page
    assert "Saltar al contenido" in page
    assert "Profile and security" not in page
