from pathlib import Path

import pytest
from netgolf.tasks import TableHints, UnreadableTable
from netgolf.tasks.tables.editable import read_sheet
from netgolf.tasks.tables.formats import open_source
from scipy.io import arff

HEAD = "% A comment\n@RELATION 'a b'\n\n@attribute 'body mass' REAL\n@attribute\tsize {small,'very, big'}\n"


def saved(text):
    (path := Path("t.arff")).write_text(text, encoding="utf-8")
    return path


def test_numbers_and_categories_read_as_scipy_reads_them():
    path = saved(HEAD + "@data\n1.5,'very, big'\n% gap\n\n-2e3,small\n7,?\n")
    data, about = arff.loadarff(path)
    header, *rows = read_sheet(path).rows
    assert header == about.names()
    assert [(float(mass), size.encode()) for mass, size in rows] == data.tolist()
    with open_source(path, {}, TableHints()) as source:
        assert source.categories == {1: about["size"][1]}


@pytest.mark.parametrize(
    ("line", "cells"),
    [
        ("1, small ,Zoë,2020-01-02", ["1", "small", "Zoë", "2020-01-02"]),
        (r"""?,small,'it\'s 5%, "so"',"2 May" % late""", ["?", "small", 'it\'s 5%, "so"', "2 May"]),
        ("1\tsmall\t, 50% \t'' ", ["1", "small", "50%", ""]),
        ("1,,O'Neil,? % why", ["1", "", "O'Neil", "?"]),
    ],
)
def test_strings_and_dates_are_text(line, cells):
    sheet = read_sheet(saved(f'{HEAD}@attribute note string\n@attribute seen date "d MMM"\n@data\n{line}\n'))
    assert (sheet.rows[1], sheet.lines[1]) == (cells, 9)


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("", "no @data"),
        ("@attribute bag relational\n", "line 6 should be"),
        ("@data\n{0 1.5}\n", "line 7 is a sparse row"),
        ("@data\n1,'small\n", "line 7 has a stray quote"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_line(rest, message):
    with pytest.raises(UnreadableTable, match=message):
        read_sheet(saved(HEAD + rest))
