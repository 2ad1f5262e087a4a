import re
from pathlib import Path

import pytest
from django.contrib.staticfiles import finders

TONES = ["accent", "neutral", "success", "info", "warning", "danger"]
GROUNDS = ["surface", "sunken"]


def palette(selector):
    sheet = Path(finders.find("console/console.css")).read_text()
    block = sheet.partition(f"{selector} {{")[2].partition("}")[0]
    return dict(re.findall(r"--pg-([\w-]+): #(\w+);", block))


def luminance(colour):
    digits = colour if len(colour) == 6 else "".join(digit * 2 for digit in colour)
    parts = [part / 255 for part in bytes.fromhex(digits)]
    red, green, blue = (p / 12.92 if p <= 0.04045 else ((p + 0.055) / 1.055) ** 2.4 for p in parts)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def contrast(*colours):
    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("selector", [":root", ":root.dark"])
def test_the_palette_meets_wcag_aa(selector):
    colours = palette(":root") | palette(selector) | {"white": "fff"}
    pairs = [(ink, ground) for ink in ["strong", "text", "muted", *TONES] for ground in GROUNDS]
    pairs += [(tone, f"{tone}-soft") for tone in TONES]
    pairs += [("white", "solid"), ("muted", "neutral-soft"), ("muted", "accent-soft")]
    assert [pair for pair in pairs if contrast(*map(colours.get, pair)) < 4.5] == []
    assert contrast(colours["edge"], colours["surface"]) >= 3
