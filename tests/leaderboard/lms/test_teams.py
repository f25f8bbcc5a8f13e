"""`rank --roster`."""

import csv
from pathlib import Path

import pytest
from netgolf.leaderboard import rank
from netgolf.leaderboard.errors import UnusableInput

EXPORT = """Student,ID,SIS User ID,SIS Login ID,Section,Golf (5)
    Points Possible,,,,,100
"Ray, Al",11,,aray,A,
"Orr, Bea",12,,borr,A,
"Poe, Cal",13,,cpoe,A,
"Uhl, Dot",14,,duhl,A,
"Yu, Eve",15,,eyu,A,
"""
PEOPLE = [
    ("Al Ray", "aray", 11, "Red Kites"),
    ("Bea Orr", "borr", 12, "redkites. "),
    ("Cal Poe", "cpoe", 13, "Owls"),
    ("Dot Uhl", "duhl", 14, "Owls"),
    ("Eve Yu", "eyu", 15, "-"),
]


def roster(header="name,username,team", row="{0},{1},{3}", people=PEOPLE):
    Path("teams.csv").write_text("\n".join([header, *(row.format(*one) for one in people)]))
    return "teams.csv"


def rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


@pytest.fixture
def groups(zipped, model_bytes):
    zipped({"redkites_12_901_m.h5": model_bytes(), "owls_13_902_m.h5": model_bytes(2)}, "class.zip")
    Path("export.csv").write_text(EXPORT)
    return "class.zip"


@pytest.mark.parametrize(
    "columns",
    [
        ("name,username,team", "{0},{1},{3}"),
        ("Team,Name", "{3},{0}"),
        ("ID,team", "{2},{3}"),
        ("name,email,team", "{0},{1}@example.edu,{3}"),
        ("name,canvas_user_id,login_id,group_name", "{0},{2},{1},{3}"),
    ],
)
@pytest.mark.parametrize("book", ["export.csv", None])
def test_each_member_of_a_canvas_group_gets_its_mark(sign_task, groups, columns, book):
    results = rank(sign_task(), groups, gradebook=book, column=book and "Golf", roster=roster(*columns))
    assert [(one["team"], one["rank"], len(one["members"])) for one in results.to_json()["entries"]] == [
        ("Red Kites", 1, 2),
        ("Owls", 2, 2),
        (None, None, 0),
    ]
    assert not any("roster" in notice or "by hand" in notice for notice in results.notices())
    results.write("out")
    assert [row["mark"] for row in rows("out/marks.csv")] == ["100", "100", "60", "60", ""]
    assert len({row["pseudonym"] for row in rows("out/pseudonyms.csv")}) == 3
    feedback = [path.read_text() for path in Path("out/feedback").iterdir()]
    assert (len(feedback), sum("Team: Owls\nMark: 60 of" in text for text in feedback)) == (5, 2)
    assert not any("Owls" in path.read_text() for path in Path("out/site").rglob("*.html"))
    if book:
        assert [row["Golf (5)"] for row in rows("out/gradebook-filled.csv")[1:]] == [
            *("100", "100", "60", "60", "")
        ]


def test_teammates_share_their_best_entry_and_are_no_copies(sign_task, download, model_bytes):
    same = model_bytes(3, (5, 0.37))
    files = {"aray.h5": same, "Bea Orr.h5": same, "Red Kites/m.h5": model_bytes(), "zed.h5": model_bytes(2)}
    source = download(files)
    assert sum(one.has_flag("copied") for one in rank(sign_task(), source).standings) == 2
    results = rank(sign_task(), source, roster=roster())
    assert [(one.student.name, one.rank, one.entries, one.flags) for one in results.standings] == [
        ("Red Kites", 1, 3, ()),
        ("zed", 2, 1, ()),
        ("Eve Yu", None, 1, ("missing",)),
        ("Owls", None, 1, ("missing",)),
    ]
    assert "Not found in the roster, so in no team (1): zed" in results.notices()


@pytest.mark.parametrize(
    ("columns", "more", "message"),
    [
        (("name,username,group", "{0},{1},{3}"), [], "needs a column headed team"),
        ((), [("Al Ray", "aray", 11, "Owls")], "line 7: 'Al Ray' is in two teams"),
        ((), [("Al Ray", "aray2", 16, "Owls")], "may be any of aray, aray2"),
    ],
)
def test_a_roster_that_leaves_a_team_in_doubt_is_refused(
    sign_task, zipped, model_bytes, columns, more, message
):
    zipped({"Al Ray.h5": model_bytes(), "eyu.h5": model_bytes()}, "class.zip")
    with pytest.raises(UnusableInput, match=message):
        rank(sign_task(), "class.zip", roster=roster(*columns, people=PEOPLE + more))


def test_a_canvas_group_stays_whole_when_two_members_hand_in(sign_task, zipped, model_bytes):
    zipped({"owls_1_101_m.h5": model_bytes(2), "owls_LATE_2_102_m.h5": model_bytes()}, "class.zip")
    standings = rank(sign_task(), "class.zip", roster=roster()).standings
    assert [(one.student.name, one.entries) for one in standings if one.rank] == [("Owls", 2)]
