"""Bring each catalogue up to date with the source, compile it, and list what it still lacks."""

import io
import sys
from collections.abc import Iterator
from gettext import GNUTranslations
from importlib.resources import files
from pathlib import Path

from babel.messages import Catalog, Message, extract, mofile, pofile
from django.utils.translation.template import templatize

ROOT = Path(__file__).resolve().parent.parent
LOCALES = ROOT / "config" / "locale"
PACKAGES = ("accounts", "campaigns", "config", "messaging", "observability", "templates", "warming")
KEYWORDS = {
    **dict.fromkeys(["_", "gettext", "gettext_lazy", "gettext_noop"]),
    **dict.fromkeys(["ngettext", "ngettext_lazy"], (1, 2)),
    **dict.fromkeys(["pgettext", "pgettext_lazy"], ((1, "c"), 2)),
    **dict.fromkeys(["npgettext", "npgettext_lazy"], ((1, "c"), 2, 3)),
}


def marked(path: Path) -> Iterator[Message]:
    """The texts that a module or template marks for translation."""
    source = path.read_text(encoding="utf-8")
    if path.suffix != ".py":
        # What comes out is read as Python, to which a template's indentation is an error.
        source = "\n".join(line.lstrip() for line in templatize(source).splitlines())
    for _, text, _, context in extract.extract("python", io.BytesIO(source.encode()), KEYWORDS):
        yield Message(text, context=context)


def marked_under(folder: Path) -> Iterator[Message]:
    for path in sorted(folder.rglob("*")):
        if path.suffix in {".py", ".html", ".txt"} and "migrations" not in path.parts:
            yield from marked(path)


def missing_from_unfold(language: str) -> Iterator[Message]:
    """The theme ships no translations, so only the texts that it shares with Django have any."""
    name = f"locale/{language}/LC_MESSAGES/django.mo"
    django = [
        GNUTranslations(io.BytesIO((files("django") / part / name).read_bytes()))
        for part in ("conf", "contrib/admin", "contrib/auth")
    ]
    unfold = Path(str(files("unfold")))
    found = [message for path in sorted(unfold.glob("*.py")) for message in marked(path)]
    for folder in ("templates", "templatetags", "mixins", "contrib/filters"):
        found += marked_under(unfold / folder)
    for message in found:
        text = message.id[0] if message.pluralizable else message.id
        if all(shipped.gettext(text) == text for shipped in django):
            yield message


def read(po: Path) -> Catalog:
    with po.open("rb") as file:
        return pofile.read_po(file, abort_invalid=True)


def updated(old: Catalog) -> Catalog:
    """Every text now in use, with the translation that `old` has for it."""
    new = Catalog(header_comment=old.header_comment, fuzzy=False)
    new.mime_headers = old.mime_headers
    ours = [message for package in PACKAGES for message in marked_under(ROOT / package)]
    for message in [*ours, *missing_from_unfold(str(old.locale))]:
        new[message.id] = message
    for message in list(new)[1:]:
        if (known := old.get(message.id, message.context)) and known.id == message.id:
            message.string = known.string
    return new


def forms(text: str | tuple[str, ...] | list[str]) -> list[str]:
    return [text] if isinstance(text, str) else list(text)


def untranslated(catalog: Catalog) -> list[str]:
    return [forms(message.id)[0] for message in catalog if not all(forms(message.string or ""))]


def compiled(catalog: Catalog) -> bytes:
    mo = io.BytesIO()
    mofile.write_mo(mo, catalog)
    return mo.getvalue()


def main() -> int:
    status = 0
    for po in sorted(LOCALES.glob("*/LC_MESSAGES/django.po")):
        catalog = updated(read(po))
        with po.open("wb") as file:
            pofile.write_po(file, catalog, width=100, no_location=True, sort_output=True)
        po.with_suffix(".mo").write_bytes(compiled(read(po)))
        for text in untranslated(catalog):
            print(f"{po.relative_to(ROOT)} has no translation of {text!r}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
