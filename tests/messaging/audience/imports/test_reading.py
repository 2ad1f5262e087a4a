import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from accounts.workspaces.errors import Refusal
from messaging.audience.imports import spreadsheets
from messaging.audience.imports.cells import dates, ids, numbers
from messaging.audience.imports.reading import delimited, layouts


def read(content):
    """Each row by a new reader, from the bookmark of the one before."""
    file = io.BytesIO(content)
    layout, found, place = layouts.detect(file), [], (0, 0)
    while True:
        with delimited.decoded(file, layout.dialect.encoding) as text:
            rows = delimited.Rows(text, layout.dialect, *place)
            for row in rows:
                found.append(row)
                if rows.can_pause:
                    break
            else:
                return layout, [row for row in found if row[0] > layout.header_row]
            place = rows.bookmark(), rows.number


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(
    names=st.lists(st.text("aZé中🎉,;|\t\"'\n\r=", max_size=8), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t|~"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    titles=st.sampled_from([[], [["Members, all"], []], [["Exported", "20270105"]]]),
)
def test_a_table_reads_the_same_however_it_was_saved(names, separator, encoding, ending, titles):
    people = [[str(6_100_000_000 + n), f"N{name}"] for n, name in enumerate(names)]
    lines = []
    for row in [*titles, ["Chat ID", "Name"], *people]:
        csv.writer(line := io.StringIO(), delimiter=separator).writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n") + ending)

    layout, rows = read("".join(lines).encode(encoding))

    assert layout.columns == ["Chat ID", "Name"]
    assert rows == [(n, cells, "") for n, cells in enumerate(people, len(titles) + 2)]


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        *[("cp1251", "Ян"), ("cp1251", "Євген"), ("koi8_r", "Мария"), ("cp1252", "Zoë")],
        *[("cp1252", "João"), ("cp1250", "Łucja"), ("cp1254", "Ayşe"), ("cp1253", "Νίκος")],
        *[("mac_roman", "René"), ("utf-16-le", "Noor")],
    ],
)
def test_one_name_is_enough_to_tell_the_encoding(encoding, name):
    _layout, rows = read(f"chat_id;name\n6100000001;{name}\n".encode(encoding))
    assert rows == [(2, ["6100000001", name], "")]


def test_a_stray_quote_spoils_only_its_own_row():
    _layout, rows = read(b'sep=;\nchat_id;name\n6100000001;"Al\n6100000002;"Big" Bo\n6100000003;Cy')
    assert [(number, cells[1], fault) for number, cells, fault in rows] == [
        (2, '"Al', "open_quote"),
        (3, '"Big" Bo', ""),
        (4, "Cy", ""),
    ]


def test_an_id_survives_a_spreadsheet():
    spelled = ["6100000001.0", "6100000001,00", " '6100000001", '="6100000001"', "6,100,000,001"]
    spelled += ["6.100.000.001", "6\xa0100\xa0000\xa0001", "6.100000001E+09"]
    assert {ids.parse(cell) for cell in spelled} == {6_100_000_001}


@pytest.mark.parametrize(
    ("cell", "code"),
    [
        *[("6.12346E+09", "lost_digits"), ("+34600111222", "phone_only")],
        *[("@noor_a", "username_only"), ("-1002500000001", "chat_id")],
        *[("6100000001.5", "invalid_id"), ("0", "invalid_id"), ("9" * 20, "invalid_id")],
    ],
)
def test_what_is_no_id_is_refused_with_its_cause(cell, code):
    with pytest.raises(Refusal) as refused:
        ids.parse(cell)
    assert refused.value.code == code


def test_dates_in_usual_spellings_are_one_day():
    spelled = ["2027-03-28T23:30:00+02:00", "28.03.2027", "3/28/27 9:05 PM", "March 28th, 2027"]
    spelled += ["28-Mar-27", "28 de marzo de 2027", "28 марта 2027 г.", "20270328", "46474"]
    found = {cell: set(dates.readings(cell, counted=True).values()) for cell in spelled}
    assert found == {cell: {"2027-03-28"} for cell in spelled}


def test_a_number_has_a_reading_for_each_mark_that_fits():
    assert numbers.readings("1.234,5") == {"comma": 1234.5}
    assert numbers.readings("1,234") == {"point": 1234, "comma": 1.234}
    assert numbers.readings("(17.25)") == numbers.readings("17.25-") == {"point": -17.25}
    assert numbers.readings("007") == {}


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("=+-@' \ta1", max_size=5))
def test_guarded_text_is_no_formula_and_reads_back(text):
    assert not spreadsheets.guard(text).startswith(tuple("=+-@\t "))
    assert spreadsheets.unguard(spreadsheets.guard(text)) == text
