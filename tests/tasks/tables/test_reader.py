import zipfile
from pathlib import Path

import numpy as np
import pytest
from netgolf.tasks import Column, TableHints, UnreadableTable
from netgolf.tasks.tables.reader import read_new_rows, read_table

COLUMNS = [
    Column(name="mass", aliases=("BMI",)),
    Column(name="size", categories=("5-9", "10-14"), codes=(5, 10)),
    Column(name="ill", categories=("no", "yes")),
]
EXPECTED = [[33.6, 1, 1], [np.nan, 0, 0], [-2, np.nan, 0]]
CLEAN = "mass,size,ill\n33.6,10-14,yes\n,5-9,no\n-2,,no\n"


def read(text):
    Path("table").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(Path("table"), COLUMNS, [["mass", "size", "ill"]])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN + "\n\n\n",
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , ").upper(),
        "My data,,\nmass\n\n" + CLEAN.replace("\n", ",,\n,,\n"),
        CLEAN.partition("\n")[2],
        "My data\n" + CLEAN.partition("\n")[2],
        "# Exported today\n# Source: us\n" + CLEAN.partition("\n")[2],
        "'mass','size','ill'\n'33.6','10-14','yes'\n'?','5-9','no'\n-2,'','no'\n",
        "note,mass,size,ill\n'a, b',33.6,10-14,yes\nc,,5-9,no\n'd,e,f',-2,,no\n",
        '"mass","size","ill"\n"1",33.6,"10-14","yes"\n"2",NA,"5-9","no"\n"7",-2,NA,"no"\n',
        '"mass" "size" "ill"\n"Ann" 33.6 "10\N{EN DASH}14" "yes"\n"Bo" NA "5-9" "no"\n"Cy" -2 NA "no"\n',
        "mass size ill\n1 33.6 12 yes\n2 NA 7 no\n3 -2 NA no\n",
        '"id","mass","size","ill"\n"1",8,33.6,"10-14","yes"\n"1.1",8,NA,"5-9","no"\n"3",9,-2,NA,"no"\n',
        "33.6\t10-14\tyes\n?\t\t5-9\tno\n-2\t?\t\t\tno\n",
        "3.36e+01 10 1\nnan   5 0\n-2 nan 0\n",
        ',ill,note,BMI,size\n0,TRUE,"a,\nb",3.36e1,10\n1,0,,NA,5.0\n2,False,,\N{MINUS SIGN}2,?\n',
        "% note\n@RELATION r\n@attribute 'mass' numeric\n@attribute size {'5-9','10-14'}\n"
        "@attribute ill {yes,no}\n@data\n33.6,'10-14',yes\n?,'5-9',no\n%\n-2,?,no\n",
    ],
)
def test_a_table_as_people_save_it_reads_like_the_clean_one(text):
    np.testing.assert_array_equal(read(text), EXPECTED)


@pytest.mark.parametrize(
    ("delimiter", "cells", "expected"),
    [
        (",", ['"1,250"', "0.5"], [1250, 0.5]),
        (",", ['"1,250"', '"-1,000,000"'], [1250, -1e6]),
        (",", ["1.250", "980"], [1.25, 980]),
        (";", ["1.250", "0,5"], [1250, 0.5]),
        (";", ["1,250", "2.000,5"], [1.25, 2000.5]),
        (";", ["1.250", "0.125"], [1.25, 0.125]),
        (";", ["1\N{NO-BREAK SPACE}250", "2 000,5"], [1250, 2000.5]),
    ],
)
@pytest.mark.parametrize("between", [0, 7000])
def test_a_tables_other_numbers_tell_decimal_marks_from_thousands(delimiter, cells, expected, between):
    rows = [delimiter.join([cell, "5-9", "no"]) for cell in (cells[0], *["7"] * between, cells[1])]
    assert read("\n".join(rows))[[0, -1], 0].tolist() == expected


def test_a_zip_from_a_mac_reads_like_its_table():
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.writestr("data/t.csv", CLEAN)
        archive.writestr("__MACOSX/data/._t.csv", "debris")
        archive.writestr("data/desktop.ini", "debris")
    np.testing.assert_array_equal(read_table(Path("t.zip"), COLUMNS), EXPECTED)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("mass,size,ill\n", "no rows"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("33.6", "heavy"), r"'heavy' \(line 2, column mass\) is not a plain number"),
        (CLEAN.replace("33.6", "inf"), "not a plain number"),
        ("mass,size,ill\n1_0,5-9,no", "not a plain number"),
        (CLEAN.replace("33.6", "1e60"), "too large"),
        (CLEAN.replace("10-14", "Oct-14"), r"'Oct-14' \(line 2, column size\) is none of 5-9, 10-14"),
        (CLEAN.replace("33.6", '"1,250"'), "decimal comma or a thousands separator"),
        (CLEAN.replace("-2", '"2,5"'), "has a comma and '33.6'"),
        (CLEAN + "7,5-9", "line 5 has 2 cells where 3 are expected"),
        (CLEAN + "7,5,5-9,no", "line 5 has 4 cells"),
        ("id,mass,size,ill\n1,7,5,5-9,no\n2,7,5,5-9,no\n", "line 2 has 5 cells"),
        ("mass,size,ill\n7,5,5-9,no\n7,2,5-9,no\n", "line 2 has 4 cells"),
        ("mass,size,ill\n1,250,5-9,no\n", "line 2 has 4 cells.*88,000 was split.*starts with its own name"),
        ("mass,size,ill\n61,5,5-9,no\n72,2,5-9,no\n83,4,5-9,no\n", "line 2 has 4 cells"),
        ("note,mass,size,ill\nAnn,5,5,no,1\nBo,2,5,no,0\nCy,4,5,no,1\n", "line 2 has 5 cells"),
        (CLEAN.replace("10-14", "15"), "'15' .* is none of 5-9, 10-14"),
        (CLEAN.replace("mass", "weight"), "has no mass; it has 'weight'"),
        (CLEAN.replace("mass,size,ill", "a,b,c"), "has no mass, size, ill"),
        ("mass,size,ill,mass\n1,5-9,no,2", "'mass' twice"),
        ('mass,size,ill,note\n1,5-9,no,"6 ft\n2,5-9,no,\n', "line 2 has a stray quote"),
        ("id,mass,size,ill\na,1,5-9,no\nb,2,5-9,no\nTotal,3,,\n", "line 4 looks like a row of totals"),
        ("mass;size;ill\n1.250;5-9;no\n980;5-9;no\n", "decimal point or a thousands separator"),
        ('mass,size,ill\n1.250,5-9,no\n"2,5",5-9,no\n', "has a comma and '1.250'"),
        ("1,2\n3,4\n", "2 columns, not 3, and no header"),
        (b"PK\3\4 and no more", "damaged or cut off"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused_with_its_place(text, message):
    with pytest.raises(UnreadableTable, match=message):
        read(text)


@pytest.mark.parametrize("joint", " _.-")
def test_words_may_be_joined_another_way_unless_that_tells_two_apart(joint):
    Path("t.csv").write_text(f"a b,a-b,Left{joint}Side\n1,2,low{joint}down\n")
    columns = [
        Column(name="a-b"),
        Column(name="a b"),
        Column(name="left-side", categories=("up", "low_down")),
    ]
    assert read_table(Path("t.csv"), columns).tolist() == [[2, 1, 1]]


def test_a_name_that_starts_with_a_digit_is_no_number():
    Path("t.csv").write_text(CLEAN.replace("mass,size,ill", "24h mass,2nd size,5-year outcome"))
    values = read_table(Path("t.csv"), COLUMNS, [["mass", "size", "ill"]], any_header=True)
    np.testing.assert_array_equal(values, EXPECTED)


NEW = [
    Column(name="age", categories=("<1", "1-9", "10-14", "20+"), codes=(0, 1, 10, 20)),
    Column(name="coat", categories=("black", "tan")),
    Column(name="pen", categories=("11", "12")),
]


def read_new(text):
    Path("new.csv").write_text(text)
    return read_new_rows(Path("new.csv"), NEW, [["age", "coat", "pen"]], TableHints())


def test_in_new_rows_a_number_goes_to_its_range_and_a_new_label_is_noted():
    values, unseen = read_new("age,coat,pen\n0.5,tan,11\n7,white,12\n14,tan,31\n64,tan,11\n")
    np.testing.assert_array_equal(values, [[0, 1, 0], [1, np.nan, 1], [2, 1, np.nan], [3, 1, 0]])
    assert {name: list(words) for name, words in unseen.items()} == {"coat": ["white"], "pen": ["31"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age,coat,pen\n17,tan,11", "'17' .* is none of <1, 1-9"),
        ("age,coat,pen\n15-19,tan,11", "'15-19' .* is none of <1, 1-9"),
        ("age,coat,pen\nabout 7,tan,11", "'about 7' .* is none of <1, 1-9"),
        ("age,coat,pen\n41913,tan,11", "'41913' .* but a date"),
        ("age,coat,pen\n10/14,tan,11", "'10/14' .* but a date"),
        ("age,coat,pen\n7,#REF!,11", "'#REF!' .* but a formula's error"),
        ("age,coat,pen\n7,tan.,11", "'tan.' .* may be 'tan'"),
        ("age,coat,pen\n7,2.4,11", "'2.4' .* is none of black, tan"),
        ("7,11,tan", "another order: add a header"),
    ],
)
def test_in_new_rows_damage_is_no_new_category(text, message):
    with pytest.raises(UnreadableTable, match=message):
        read_new(text)
