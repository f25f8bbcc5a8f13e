import csv
import json
import os
import re
import shutil
import sys
from contextlib import ExitStack
from datetime import datetime
from functools import cache
from itertools import count
from pathlib import Path
from subprocess import PIPE, Popen
from urllib.parse import unquote

import numpy as np
import pytest
from netgolf.engine import Dense, Network
from netgolf.leaderboard import UnusableInput, rank
from netgolf.leaderboard.export.aliases import file_stems
from netgolf.leaderboard.export.pseudonyms import pseudonyms
from netgolf.submissions import write_model

PRIVATE = 'split.private = ["0-39"]'


def text_of(folder):
    files = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    return "\n".join(f"{path.relative_to(folder)}\n{path.read_text(encoding='utf-8')}" for path in files)


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8-sig").splitlines()))


@pytest.fixture
def source(model_bytes, zipped):
    files = {
        "Quillane/quillane.h5": model_bytes(weights=(5, 50)),
        "Thrandell/m.h5": model_bytes(1),
        "Mirabont/mirabont.h5": model_bytes(),
        "Mirabont/mirabont.toml": b'columns = ["Mirabont"]',
        "Plovinski/report.pdf": b"%PDF",
    }
    zipped(files, "class.zip")
    return "class.zip"


def test_the_site_names_nobody_and_feedback_names_only_its_student(sign_task, source):
    rank(sign_task(PRIVATE), source).write("out")
    site = text_of("out/site")
    assert not re.search("quillane|thrandell|mirabont|plovinski", site, re.IGNORECASE)
    known_as = {row["student"]: row["pseudonym"] for row in rows_of("out/pseudonyms.csv")}
    assert [name for name, pseudonym in known_as.items() if pseudonym not in site] == ["Plovinski"]
    assert json.loads(Path("out/.netgolf-results.json").read_text())["key"] not in site
    feedback = Path("out/feedback/thrandell.txt").read_text(encoding="utf-8")
    assert all(words in feedback for words in ("Mark: 60 of 100", "Rank: 2", known_as["Thrandell"], "PASS"))
    assert "Quillane" not in feedback
    assert "no input column 'Mirabont'" in Path("out/feedback/mirabont.txt").read_text(encoding="utf-8")
    assert [row["mark"] for row in rows_of("out/marks.csv")] == ["100", "60", "", ""]


def test_nothing_written_depends_on_the_private_rows_until_the_results_are_final(sign_task, source):
    rank(sign_task(PRIVATE), source).write("before")
    rank(sign_task(PRIVATE), source, final=True).write("final")
    task = sign_task(PRIVATE)
    lines = Path("made.csv").read_text().splitlines()
    Path("made.csv").write_text("\n".join([lines[0], *["7,,0"] * 40, *lines[41:]]))
    rank(task, source).write("after")
    assert text_of("before") == text_of("after")
    assert [(row["student"], row["verdict"]) for row in rows_of("final/marks.csv")][:2] == [
        *[("Thrandell", "pass"), ("Quillane", "fail")]
    ]
    assert "private accuracy" in text_of("final/site/entries")
    assert "Private accuracy is" in Path("final/feedback/quillane.txt").read_text(encoding="utf-8")


def test_pseudonyms_last_from_run_to_run_and_travel_with_the_folder(sign_task, source, home):
    results = rank(sign_task(), source)
    results.write("first")
    results.write("second")
    assert rows_of("first/pseudonyms.csv") == rows_of("second/pseudonyms.csv")
    shutil.rmtree(home)
    results.write("first", replace=True)
    results.write("elsewhere")
    assert rows_of("first/pseudonyms.csv") == rows_of("second/pseudonyms.csv")
    assert rows_of("first/pseudonyms.csv") != rows_of("elsewhere/pseudonyms.csv")


def test_no_two_students_share_a_pseudonym_or_a_file():
    assert len(set(pseudonyms("key", map(str, range(20_000))).values())) == 20_000
    stems = file_stems({name: name for name in ["Zoë", "zoe", "zoe 2", "李", "Иван Й", "../x", "NUL", "!"]})
    assert [re.sub("_[0-9a-f]{8}$", "_tag", stem) for stem in stems.values()] == [
        *["zoe_tag", "zoe_tag", "zoe-2", "李", "иван-й", "x", "nul_tag", "student"]
    ]
    assert len(set(stems.values())) == len(stems)


def test_a_named_students_address_and_feedback_stay_theirs_whoever_joins(sign_task, model_bytes, zipped):
    def written(*names):
        zipped({f"{name}.h5": model_bytes(units) for units, name in enumerate(names)}, "class.zip")
        index = rank(sign_task(), "class.zip").write("out", real_names=True, replace=True)
        links = re.findall(r'scope="row"><a href="(.*?)">(.*?)<', index.read_text(encoding="utf-8"))
        for link, name in links:
            assert f"<h1>{name} " in (index.parent / unquote(link)).read_text(encoding="utf-8")
        return set(links)

    assert written("王芳", "Zoë") < written("李明", "zoe", "王芳", "Zoë")
    assert "Feedback for 王芳" in Path("out/feedback/王芳.txt").read_text(encoding="utf-8")


def test_equals_are_not_listed_in_the_order_of_their_real_names(sign_task, model_bytes, zipped):
    zipped(dict.fromkeys([f"{name}.h5" for name in "abcdefgh"], model_bytes()), "class.zip")
    rank(sign_task(), "class.zip").write("out", key="key")
    page = Path("out/site/index.html").read_text(encoding="utf-8")
    assert re.findall(r'scope="row"><a [^>]+>([^<]+)', page) == sorted(pseudonyms("key", "abcdefgh").values())


def test_writing_again_must_be_asked_for_and_leaves_no_stale_page_and_all_that_is_the_users(
    sign_task, source
):
    results = rank(sign_task(), source)
    results.write("out", real_names=True)
    assert "Quillane" in text_of("out/site")
    Path("out/site/CNAME").write_text("mine")
    with pytest.raises(UnusableInput, match="--force"):
        results.write("out")
    results.write("out", replace=True)
    assert "quillane" not in text_of("out/site").lower()
    assert Path("out/site/CNAME").read_text() == "mine"


def test_a_name_that_looks_like_markup_or_a_formula_stays_text(sign_task, model_bytes, zipped):
    zipped({"=1+1.h5": model_bytes(), "<b>x|[y](z).h5": model_bytes(1)}, "class.zip")
    rank(sign_task(), "class.zip").write("out", real_names=True)
    for name in "marks", "files":
        assert not any(cell.startswith("=") for row in rows_of(f"out/{name}.csv") for cell in row.values())
    assert rows_of("out/marks.csv")[0]["student"] == "'=1+1"
    assert r"\<b\>x\|\[y\](z)" in Path("out/standings.md").read_text(encoding="utf-8")
    assert "<b>x" not in text_of("out/site")


def test_a_regression_gets_its_errors_in_feedback_and_a_wild_entry_stays_on_the_plot(make_task):
    inputs = np.random.default_rng(0).normal(size=(60, 1))
    task = make_task(inputs, 2 * inputs[:, 0], test=20, threshold=0.5, classes=0)
    for name, slope in {"near": 2.1, "off": 1, "wild": 1e9}.items():
        write_model(Network.stack([Dense(np.float32([[slope]]), np.zeros(1, "f4"))]), f"class/{name}.h5")
        Path(f"class/{name}.toml").write_text('scaling = "none"\ntarget_scaling = "none"')
    rank(task, "class").write("out")
    near, off, wild = (float(row["mark"]) for row in rows_of("out/marks.csv"))
    assert (near, wild) == (100, 0)
    assert 0 < off < 50
    assert "linear regression" in Path("out/feedback/near.txt").read_text(encoding="utf-8")
    page = Path("out/site/index.html").read_text(encoding="utf-8")
    heights = {
        kind: float(y) for kind, y in re.findall(r'class="(first|threshold)" [^>]*?y1?="([\d.]+)', page)
    }
    assert heights["first"] > heights["threshold"] + 5


def test_no_file_that_the_user_made_or_changed_is_lost(sign_task, source):
    results = rank(sign_task(), source)
    results.write("out", real_names=True)
    results.write("out", real_names=True, replace=True)
    assert not Path("out/edited").exists()
    [page] = Path("out/site/entries").glob("quillane*")
    mine = ["marks.csv", "pseudonyms.csv", f"site/entries/{page.name}", "site/copy of index.html"]
    for name in mine:
        Path("out", name).write_text(f"my {name}")
    results.write("out", replace=True)
    Path("out/marks.csv").write_text("mine again")
    results.write("out", replace=True)
    assert [Path("out/edited/1", name).read_text() for name in mine] == [f"my {name}" for name in mine]
    assert Path("out/edited/2/marks.csv").read_text() == "mine again"
    assert "quillane" not in text_of("out/site").lower()
    assert rows_of("out/marks.csv")[0]["mark"] == "100"


def test_feedback_lists_the_files_passed_over_and_explains_a_mark_from_an_earlier_entry(
    sign_task, model_bytes, zipped
):
    early, late = (f"HW_ann_attempt_2030-01-0{day}-09-00-00_" for day in (1, 4))
    zipped({f"{early}a.h5": model_bytes(1), f"{late}b.h5": model_bytes(), f"{late}c.txt": b""}, "class.zip")
    rank(sign_task("marks.late_penalty = 10"), "class.zip", deadline=datetime(2030, 1, 2)).write("out")
    feedback = Path("out/feedback/ann.txt").read_text(encoding="utf-8")
    assert f"Mark: 100 of 100\nYour best entry, {late}b.h5, is ranked, but it was late." in feedback
    assert f"Your mark comes from {early}a.h5" in feedback
    assert f"Files passed over: {late}c.txt" in feedback
    assert "already taken off" not in feedback


KILLED_RUNS = """
import itertools, os, sys
from netgolf.leaderboard import rank
from netgolf.tasks import load_task

results = rank(load_task("made.toml"), "class.zip")
results.write("warm")
for step in map(int, sys.stdin):
    if not (child := os.fork()):
        steps, changes = itertools.count(), {"os.rename", "os.mkdir", "os.remove", "os.rmdir", "open"}

        def die_on_time(event, what):
            if event in changes and "out/" in str(what[0]) and next(steps) == step:
                os._exit(9)

        sys.addaudithook(die_on_time)
        results.write("out", real_names=True, replace=True)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@pytest.fixture
def dies_at():
    """Run with real names until some change to the disk. Gives whether the run was still going then."""
    with ExitStack() as stack:

        @cache
        def runner():
            return stack.enter_context(
                Popen([sys.executable, "-c", KILLED_RUNS], 1, None, PIPE, PIPE, text=True)
            )

        def run(step):
            print(step, file=runner().stdin)
            return {0: False, 9: True}[int(runner().stdout.readline())]

        yield run


@pytest.mark.parametrize(("first", "before"), [(0, "nothing"), (1, "pseudonyms"), (2, "names")])
def test_a_run_that_is_killed_at_any_step_leaves_a_whole_site_and_nothing_for_the_next(
    sign_task, source, dies_at, first, before
):
    results, sites = rank(sign_task(), source), {}
    for named in True, False:
        results.write(f"whole{named}", real_names=named)
        Path(f"whole{named}/site/CNAME").write_text("mine")
        sites[named] = text_of(f"whole{named}/site")

    for step in count(first, 3):
        shutil.rmtree("out", ignore_errors=True)
        if before != "nothing":
            shutil.copytree(f"whole{before == 'names'}", "out")
        if not dies_at(step):
            break
        if before != "nothing" and Path("out/site").exists():
            assert text_of("out/site") in sites.values()
        if Path("out/.site.netgolf/draft").exists():
            assert Path("out/.site.netgolf/.gitignore").read_text() == "*"
        results.write("out", replace=True)
        if before == "nothing":
            Path("out/site/CNAME").write_text("mine")
        assert text_of("out") == text_of("wholeFalse")
    assert step > 30


def test_a_full_disk_leaves_the_run_before_and_a_read_only_home_stops_nothing(source, sign_task, on_own_disk):
    sign_task()
    done = on_own_disk("""
        mkdir -p home disk; read_only home; mount -t tmpfs -o size=300k none disk
        netgolf rank made.toml class.zip --out disk/out
        cp -r disk/out before
        head -c 1000000 /dev/zero > disk/filler || truncate -s -60K disk/filler
        netgolf rank made.toml class.zip --out disk/out --names --force || cp -r disk/out after
    """)
    assert "No space left" in done.stderr.splitlines()[-1]
    assert "pseudonyms.key can't be kept (Read-only file system)" in done.stderr
    for folder in "before", "after":
        Path(folder, ".netgolf-results.json").unlink()
    assert text_of("after") == text_of("before")


def test_with_real_names_nothing_that_students_get_says_how_marks_are_given(sign_task, source):
    results = rank(sign_task("marks.last_pass = 73.5"), source)
    for named in False, True:
        results.write("out", real_names=named, replace=True)
        texts = text_of("out/site"), Path("out/feedback/quillane.txt").read_text(encoding="utf-8")
        assert ["to 73.5 for the last" in text for text in texts] == [not named] * 2


def test_a_copy_of_a_page_is_the_users_and_the_site_keeps_its_group(sign_task, source):
    results = rank(sign_task(), source)
    index = results.write("out")
    shutil.copy(index, index.with_name("week1.html"))
    group = 4321 if os.geteuid() == 0 else os.getgroups()[-1]
    os.chown("out/site", -1, group)
    Path("out/site").chmod(0o2750)
    results.write("out", replace=True)
    assert [path.name for path in Path("out/edited").rglob("*.*")] == ["week1.html"]
    assert (index.stat().st_gid, index.parent.stat().st_mode & 0o7777) == (group, 0o2750)
