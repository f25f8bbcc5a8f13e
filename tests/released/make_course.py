"""Writes course-0.1.0.zip. Run it with release 0.1.0, in an empty folder. Its people are made up."""

import io
import json
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from netgolf.engine import Activate, Dense, Network
from netgolf.leaderboard.course.folder import Course
from netgolf.leaderboard.course.handing_in import Upload, hand_in
from netgolf.submissions import Declaration, write_model


def netgolf(line):
    return subprocess.run([sys.executable, "-m", "netgolf.cli", *line.split()], check=True, stdout=-1).stdout


def model(units, spoil):
    first = np.float32([[5 + unit for unit in range(units)], [spoil] * units])
    layers = [Dense(first, np.zeros(units, "f4")), Activate("tanh")]
    last = [Dense(np.ones((units, 1), "f4"), np.zeros(1, "f4")), Activate("sigmoid")]
    write_model(Network.stack(layers + last), "model.onnx", replace=True)
    return Path("model.onnx").read_bytes()


inputs = np.random.default_rng(0).normal(size=(120, 2)).round(3)
inputs[30:, 1] *= 0.001
rows = [f"{x:g},{y:g},{'abc'[n % 3]},{'yes' if x > 0 else 'no'}" for n, (x, y) in enumerate(inputs)]
Path("sign.csv").write_text("\n".join(["x,y,kind,above", *rows]))
Path("sign.toml").write_text(
    'target = "above"\nmetric = "accuracy"\nthreshold = 0.9\ndata.file = "sign.csv"\n'
    'split.private = ["0-29"]\nsplit.test = ["90-119"]\ncolumns.x = {}\ncolumns.y = {}\n'
    'columns.kind.categories = ["a", "b", "c"]\ncolumns.above.categories = ["no", "yes"]\n'
)
Path("roster.csv").write_text("name,email\nAnn Ardent,a@x.edu\nBob Byrne,b@x.edu\nCy Cobb,c@x.edu\n")
netgolf("course new kept/course --task sign.toml --roster roster.csv")
with Course("kept/course") as course:
    for who, data in ("a", model(1, -50)), ("a", b"junk"), ("b", model(2, 0)), ("b", model(3, 0)):
        declared = Declaration(columns=("x", "y"), scaling="none")
        upload = Upload("m.onnx", {"m.onnx": io.BytesIO(data)}, declared, datetime(2026, 1, 5, tzinfo=UTC))
        hand_in(course, "sign", course.store.member(f"{who}@x.edu"), upload)
netgolf("course disqualify kept/course 3 --reason copied")
entries = json.loads(netgolf("course standings kept/course sign --final --json"))["entries"]
Path("kept/standings.json").write_text(json.dumps(entries))
netgolf("course marks kept/course sign --out kept/marks")
netgolf("course publish kept/course --out kept/site --names")
with Path("kept/site/index.html").open("a") as page:
    page.write("edited")
netgolf("course publish kept/course --out kept/site --names --force")
shutil.make_archive(str(Path(__file__).with_name("course-0.1.0")), "zip", "kept")
