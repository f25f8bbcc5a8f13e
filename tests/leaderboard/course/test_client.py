"""netgolf submit"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import requests
from netgolf.leaderboard import submit
from netgolf.submissions import UnreadableModel, grade
from netgolf.tasks import load_task

WITHOUT_THE_EXTRA = """
import sys
sys.modules.update(dict.fromkeys("fastapi starlette uvicorn python_multipart matplotlib numba".split()))
from netgolf.cli.app import main
main()
"""


def test_it_needs_no_extra_and_takes_the_token_from_the_environment(live, ann, model_bytes):
    Path("m.h5").write_bytes(model_bytes())
    command = [sys.executable, "-c", WITHOUT_THE_EXTRA, "submit", live.server.url, live.task, "m.h5"]
    printed = subprocess.check_output(command, env=os.environ | {"NETGOLF_TOKEN": ann.token}, text=True)
    assert printed.startswith(f"PASS: m.h5 on {live.task}, with 3 parameters")
    assert f"Handed in as submission {ann.history()[0]['id']}. Quota left today: 19." in printed


def test_it_sends_all_that_the_grader_reads_at_home(live, ann, model_bytes, netgolf):
    model = onnx.load_from_string(model_bytes(2, suffix=".onnx"))
    onnx.save(model, "m.onnx", save_as_external_data=True, location="m.onnx.data", size_threshold=0)
    Path("m.toml").write_text("epochs = 9000")
    line = f"submit {live.server.url}/ {live.task_file} m.onnx --token {ann.token}"
    assert "epochs is 9,000" in netgolf(f"{line} --json", status=1).json["reason"]
    assert netgolf(f"{line} --json --epochs 5 --columns x0,x1").json["parameters"] == 9
    assert "Already handed in" in netgolf(f"{line} --epochs 5 --columns x0,x1").stdout


def test_an_unzipped_keras_file_is_sent_as_its_zip(live, ann, unzipped, netgolf):
    Path("m.keras").mkdir()
    for name, data in unzipped("m.keras/", 2).items():
        Path(name).write_bytes(data)
    assert (
        netgolf(f"submit {live.server.url} {live.task} m.keras --token {ann.token} --json").json["parameters"]
        == 9
    )


def test_a_refusal_is_one_line(live, ann, netgolf, free_port):
    Path("m.h5").write_bytes(b"junk")
    for url, task, token, words in [
        (live.server.url, live.task, "wrong", "token is missing, wrong or replaced"),
        (live.server.url, "irs", ann.token, "no task 'irs'"),
        (live.server.url, live.task, f"“{ann.token}”", "without quotes"),
        (f"http://127.0.0.1:{free_port}", live.task, ann.token, "didn't answer"),
        (live.task, live.server.url, ann.token, "address first"),
    ]:
        [line] = netgolf(f"submit {url} {task} m.h5 --token {token}", status=2).stderr.splitlines()
        assert words in line
        assert ann.token not in line


def test_a_token_goes_unencrypted_to_another_machine_only_if_the_user_says_so(netgolf, monkeypatch):
    monkeypatch.setattr(requests.Session, "post", lambda *_, **__: pytest.fail("it was sent"))
    Path("m.h5").write_bytes(b"junk")
    line = "submit http://golf.invalid iris m.h5 --token abc"
    assert "--allow-http" in netgolf(line, status=2).stderr
    with pytest.raises(pytest.fail.Exception, match="it was sent"):
        netgolf(f"{line} --allow-http")


def test_a_live_model_is_handed_in_with_its_declarations(live, ann):
    task, model = load_task(live.task_file), [(np.array([[-3.0]]), [0.0], "sigmoid")]
    said = {"columns": ["x0"], "scale": np.array([-1.0]), "epochs": 7}
    receipt = submit(live.server.url, task, model, ann.token, **said)
    assert (receipt["verdict"], receipt.grade.own_scaler) == ("pass", True)
    assert receipt.grade.checks == grade(task, model, **said).checks
    for shown in str(receipt), receipt._repr_html_():
        assert f"Handed in as submission {receipt['id']}" in shown
    assert submit(live.server.url, task, model, ann.token, **said)["repeated"]

    with pytest.raises(UnreadableModel, match="it takes 1 inputs"):
        submit(live.server.url, task, model, ann.token)
    assert len(ann.history()) == 1


def test_keywords_go_over_a_files_own_model_toml(live, ann, model_bytes):
    Path("m.h5").write_bytes(model_bytes())
    Path("m.toml").write_text('epochs = 9000\nscaling = "minmax"')
    receipt = submit(live.server.url, live.task, "m.h5", ann.token, epochs=5)
    assert receipt["inputs"]["scaling"] == "minmax"
    assert [check["value"] for check in receipt["checks"] if check["rule"] == "epochs"] == [5]
