import datetime
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from netgolf.tasks import Column, TableHints, UnreadableTable
from netgolf.tasks.tables import delimited, limits as sizes
from netgolf.tasks.tables.editable import Dialect, read_sheet
from netgolf.tasks.tables.reader import read_table

COLUMNS = [Column(name="mass"), Column(name="size", categories=("5-9", "10-14"))]
ROWS = [["mass", "size"], [33.125, "10-14"], [None, "5-9"], [-2, None]]
EXPECTED = [[33.125, 1], [np.nan, 0], [-2, np.nan]]
GRADEBOOK = (
    '\ufeffStudent;ID;"Project 1";Note\r\n    Points Possible;;"10,00"\r\n\r\n'
    '"Doe; Jo";007;;"said ""hi""\r\ntwice"\r\nZoë;8;"3";  x\r\n;;;'
)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("t.xlsx")
    return Path("t.xlsx")


def saved(text, charset="utf-8"):
    Path("t.csv").write_bytes(text.encode(charset))
    return Path("t.csv")


def test_a_gradebook_is_written_back_with_only_the_edited_cells_changed():
    sheet = read_sheet(saved(GRADEBOOK), ["id"])
    assert (sheet.header, sheet.lines, sheet.column("email", "project 1")) == (0, [1, 2, 4, 6], 2)
    assert sheet.dialect == Dialect(";", "\r\n", byte_order_mark=True)
    assert sheet.rows[2] == ["Doe; Jo", "007", "", 'said "hi"\r\ntwice']
    assert sheet.edited({}) == GRADEBOOK.encode()
    expected = GRADEBOOK.replace("007;", "007;9,5").replace("  x", '  x;;"a;b"')
    assert sheet.edited({(2, 2): "9,5", (3, 5): "a;b"}) == expected.encode()


def test_a_workbook_or_parquet_file_gives_its_cells_as_text():
    sheet = read_sheet(workbook(Class=[["Autumn"], [], ["Name", "ID"], ["Doe, Jo", 1234567]]))
    assert (sheet.header, sheet.lines) == (1, [1, 3, 4])
    assert sheet.edited({(2, 2): "5"}).decode("utf-8-sig") == 'Autumn,\r\nName,ID\r\n"Doe, Jo",1234567,5\r\n'
    pd.DataFrame({"Name": ["Jo", None], "ID": [7.0, 8.0]}).to_parquet("t.parquet")
    assert read_sheet(Path("t.parquet")).rows == [["Name", "ID"], ["Jo", "7"], ["", "8"]]


def test_workbooks_and_parquet_read_like_the_clean_text():
    pd.DataFrame(ROWS[1:], columns=ROWS[0], index=[7, 3, 5]).astype({"size": "category"}).to_parquet(
        "t.parquet"
    )
    book = workbook(Notes=[["Weighed on Monday"]], Data=[["Title"], [], *([None, *row] for row in ROWS)])
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.write(book)
    for path in book, Path("t.parquet"), Path("t.zip"):
        np.testing.assert_array_equal(read_table(path, COLUMNS), EXPECTED)


def test_a_range_that_became_a_date_is_reported_with_its_row():
    with pytest.raises(UnreadableTable, match=r"'2014-10-01' \(row 6, column size\).* a date"):
        read_table(workbook(Data=[[], *ROWS, [1, datetime.date(2014, 10, 1)]]), COLUMNS)


@pytest.mark.parametrize(
    ("make", "option", "hints", "mass"),
    [
        (lambda: saved("mass,size,é\n4,5-9,", "cp1252"), "--charset", {"charset": "cp1252"}, 4),
        (lambda: saved("mass\tsize\n4\t5-9", "utf-16"), "--charset", {"charset": "utf-16"}, 4),
        (lambda: saved("mass;size\n1.250;5-9"), "--decimal", {"decimal": "comma"}, 1250),
        (lambda: saved("mass;size\n1.250;5-9"), "--decimal", {"decimal": "."}, 1.25),
        (lambda: saved("mass,size\n-,5-9"), "--missing", {"missing": ["-"]}, np.nan),
        (lambda: saved("mass:size\n4:5-9"), "--delimiter", {"delimiter": ":"}, 4),
        (lambda: workbook(A=[ROWS[0], [4, "5-9"]], B=ROWS), "--sheet", {"sheet": "a"}, 4),
    ],
)
def test_the_option_that_a_refusal_names_settles_it(make, option, hints, mass):
    with pytest.raises(UnreadableTable, match=option):
        read_table(make(), COLUMNS)
    np.testing.assert_array_equal(read_table(make(), COLUMNS, hints=TableHints(**hints)), [[mass, 0]])


@pytest.mark.parametrize("seed", range(12))
def test_a_long_text_reads_the_same_through_arrow_as_without(seed, monkeypatch):
    random = np.random.default_rng(seed)
    delimiter, mark = [(",", "."), (";", ","), ("\t", ".")][seed % 3]
    odd = [" 7 ", "NA", "?", "", "-999", '"8"', ' "9"', "+3", "1e3", "1 250", "N/a"]
    lines = ["mass,size,note".replace(",", delimiter)]
    for value in random.normal(size=600):
        mass = random.choice(odd) if random.random() < 0.03 else f"{value:.4f}".replace(".", mark)
        note = random.choice(["x", '"two\nlines"', "6'2\""], p=[0.98, 0.01, 0.01])
        lines.append(delimiter.join([mass, random.choice(["5-9", " 10-14", "?"]), note]))
        lines += [random.choice(["", delimiter * 2, f" {delimiter} {delimiter}"])] * (random.random() < 0.01)
    text, hints = ("\r\n" if seed % 2 else "\n").join(lines), TableHints(missing=["-999"])
    careful = read_table(saved(text), COLUMNS, hints=hints)
    monkeypatch.setattr(delimited, "WORTH_ARROW", 0)
    monkeypatch.setattr(delimited, "CHARACTERS_AT_ONCE", 300)
    assert len(careful) == 600
    np.testing.assert_array_equal(read_table(saved(text), COLUMNS, hints=hints), careful)
    with pytest.raises(UnreadableTable, match=f"'heavy' .line {text.count(chr(10)) + 2},"):
        read_table(saved(f"{text}\n" + delimiter.join(["heavy", "5-9", "x"])), COLUMNS)


def test_a_decimal_comma_in_a_workbooks_text_leaves_its_true_numbers_alone():
    book = workbook(Data=[ROWS[0], [1.125, "5-9"], ["1.250,5", "5-9"]])
    assert read_table(book, COLUMNS, hints=TableHints(decimal=","))[:, 0].tolist() == [1.125, 1250.5]


def test_a_far_cell_of_a_workbook_is_refused_only_if_it_is_filled():
    book = openpyxl.load_workbook(path := workbook(Data=ROWS))
    book["Data"]["XFD9000"].number_format = "0.00"
    book.save(path)
    np.testing.assert_array_equal(read_table(path, COLUMNS), EXPECTED)
    book["Data"]["XFD9000"] = "note"
    book.save(path)
    with pytest.raises(UnreadableTable, match="far from the table"):
        read_table(path, COLUMNS)


def test_unnamed_columns_are_found_by_number_unless_two_readings_fit():
    layouts, columns = [["column2", "column3"]], [Column(name="column2")]
    assert read_table(saved("7,8,9"), columns, layouts).tolist() == [[8]]
    with pytest.raises(UnreadableTable, match="add a header that says which"):
        read_table(saved("7,8"), columns, layouts)


def test_a_table_past_a_limit_is_refused(monkeypatch):
    with pytest.raises(UnreadableTable, match="limit of 10,000 columns"):
        read_table(saved("mass,size" + ",x" * 10_000), COLUMNS)
    with pytest.raises(UnreadableTable, match="line longer than the limit"):
        read_table(saved("x" * 2**21), COLUMNS)
    monkeypatch.setattr(sizes, "MAX_ROWS", 99)
    with pytest.raises(UnreadableTable, match="limit of 99 rows"):
        read_table(saved("mass,size" + "\n1,5-9" * 100), COLUMNS)


def test_a_long_text_is_refused_before_its_cells_are_parsed(monkeypatch):
    monkeypatch.setattr(sizes, "MAX_CELLS", 200)
    assert len(read_table(saved("title\nmass,size" + "\n1,5-9" * 100), COLUMNS)) == 100
    with pytest.raises(UnreadableTable, match="limit of 200 cells"):
        read_table(saved("mass,size\nheavy,5-9" + "\n1,5-9" * 200), COLUMNS)
