import shutil
from pathlib import Path

import pytest


def test_rank_lists_failing_and_invalid_entries_last_with_reasons(netgolf):
    for name, options in {"ann": "", "bo": "", "cy": "--columns sepal_width"}.items():
        netgolf(f"train iris --hidden none {options} --out class/{name}.h5")
    Path("class/[red]\x1b[2J.h5").touch()
    Path("class/notes.txt").touch()
    Path("easy.toml").write_text('extends = "iris"\nthreshold = 0.8')
    entries = netgolf("rank easy.toml class --json").json["entries"]
    assert [(entry["rank"], entry["verdict"]) for entry in entries] == [
        *[(1, "pass"), (1, "pass"), (None, "fail"), (None, "invalid")]
    ]
    assert [entry["mark"] for entry in entries[:2] + entries[3:]] == [100, 100, None]
    result = netgolf("rank easy.toml class")
    assert "notes.txt" in result.stderr
    assert result.stderr.count("training on the test rows can't be detected") == 1
    assert "[red]\\x1b[2J" in result.stdout.splitlines()[-1]
    assert "must be at least 80.00%" in result.stdout.splitlines()[-2]


def test_a_copy_is_flagged_for_the_instructor_alone_and_keeps_its_mark(netgolf):
    netgolf("train iris --hidden 8 --out class/ann.h5")
    netgolf("train iris --hidden 8 --out class/bo.onnx")
    netgolf("train iris --hidden 8 --seed 5 --out class/cy.h5")
    entries = {one["student"]: one for one in netgolf("rank iris class --out out --json").json["entries"]}
    assert {name: one["flags"] for name, one in entries.items()} == {
        "ann": ["same network as bo"],
        "bo": ["same network as ann"],
        "cy": [],
    }
    assert entries["ann"]["mark"] == entries["bo"]["mark"] > 0
    shared = [*Path("out/site").rglob("*.html"), *Path("out/feedback").iterdir()]
    assert not any("same network" in path.read_text(encoding="utf-8") for path in shared)


def test_results_kept_among_the_submissions_are_no_student(netgolf):
    netgolf("train iris --hidden none --out class/ann.h5")
    shutil.copy("class/ann.h5", "class/bo.h5")
    netgolf("rank iris class --out class/results")
    assert "--force" in netgolf("rank iris class --out class/results", status=2).stderr
    entries = netgolf("rank iris class --out class/results --force --json").json["entries"]
    assert [entry["student"] for entry in entries] == ["ann", "bo"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--gradebook g.csv", "needs --out"),
        ("--column Golf", "add --gradebook"),
        ("--out .", "a folder of its own"),
        ("--gradebook g.csv --out out", "g.csv: it can't be read"),
    ],
)
def test_a_wrong_call_writes_nothing(netgolf, options, message):
    assert message in netgolf(f"rank iris . {options} --json", status=2).json["error"]
    assert not Path("out").exists()


def test_the_demo_ends_with_the_site_of_a_search_and_its_rivals(netgolf):
    result = netgolf("demo --time 2 --json").json
    flags = {entry["student"]: entry["flags"] for entry in result["entries"]}
    assert set(flags) == {path.stem for path in Path(result["folder"], "models").iterdir()}
    assert len(flags) == 5
    # How far two seconds of picking by the test rows get depends on the machine.
    certain = [flag for flag in flags["netgolf-search"] if not flag.startswith("test score too good")]
    assert certain == ["made by netgolf search: netgolf-search.h5"]
    assert all(f">{name}</a>" in Path(result["site"]).read_text(encoding="utf-8") for name in flags)
