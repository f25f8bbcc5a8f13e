import os
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from netgolf.submissions import export_model
from netgolf.tasks import Choices, task_from_data

GCC = [
    "gcc",
    "-std=c99",
    "-pedantic",
    "-Wall",
    "-Wextra",
    "-Werror",
    "-fsanitize=undefined,float-cast-overflow",
    "-fno-sanitize-recover=all",
]
MAIN = """
#include <stdio.h>
#include "header.h"
int main(void) {
    KIND inputs[PREFIX_INPUTS], outputs[PREFIX_OUTPUTS + 1];
    while (fread(inputs, sizeof inputs, 1, stdin)) {
        outputs[0] = FUNCTION(inputs, outputs + 1);
        fwrite(outputs, sizeof outputs, 1, stdout);
    }
    return 0;
}
"""
WORDS = "a*/b", 'say "x" \\', "??/", "größe", "int"
NUMBERS = "2nd /* year", "time??)", "int", "v0", "收入", "outputs"
"""A year, a timestamp, a column with gaps, one with a heavy tail, a tiny one and a whole one."""


@pytest.fixture(scope="session")
def awkward():
    """A task whose names and numbers are all hard, with so many classes, or none and this size of target."""

    def make(classes=2, size=1.0, **choices):
        random = np.random.default_rng(classes)
        normal = random.normal(size=(6, 600))
        year, tail = 2010 + (4 * normal[0]).round(), np.exp(2 * normal[3])
        gappy = np.where(random.random(600) < 0.1, np.nan, normal[2])
        numbers = year, (1.7e9 + 1e7 * normal[1]).round(), gappy, tail, 1e-9 * normal[4], normal[5].round()
        table = pd.DataFrame(dict(zip(NUMBERS, numbers, strict=True)))
        table["kind */"] = np.take([*WORDS, None], kinds := random.integers(6, size=600))
        table["Kind"] = random.choice([0.5, 2, 30], 600)
        signal = normal[:3].sum(axis=0) + np.tanh(tail) + kinds % 3 + 0.3 * random.normal(size=600)
        ranks = signal.argsort().argsort() * classes // 600
        table['y "\\'] = np.take(WORDS, ranks) if classes else size * (signal + 50)
        threshold = choices.pop("threshold", 0.6 if classes else size)
        given = Choices(threshold=threshold, categories=("kind */", "Kind"), **choices)
        task = task_from_data(table, 'y "\\', given).task
        assert len(task.columns) == 8
        return task

    return make


@pytest.fixture
def run_c():
    """Compile an export under the sanitiser, and give each row's class and outputs."""
    if not shutil.which("gcc"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs gcc")

    def run(export, inputs):
        kind, (source, header) = "int32_t" if export.quantised else "float", export.files
        main = MAIN.replace("PREFIX", export.function.removesuffix("_predict").upper())
        Path("main.c").write_text(main.replace("KIND", kind).replace("FUNCTION", export.function))
        shutil.copy(header, "header.h")
        libraries = [] if export.quantised else ["-lm"]
        subprocess.run([*GCC, "main.c", source.absolute(), "-o", "main", *libraries], check=True)
        dtype = kind.removesuffix("_t").replace("float", "float32")
        given = np.ascontiguousarray(inputs, dtype).tobytes()
        done = subprocess.run(["./main"], input=given, stdout=subprocess.PIPE, check=True)
        results = np.frombuffer(done.stdout, dtype).reshape(len(inputs), -1)
        return results[:, 0].astype(int), results[:, 1:]

    return run


@pytest.fixture
def rows_for():
    """A task's rows: parsed, as numbers to pass, and as cells by column."""

    def rows(task, facts, parts=("train", "test")):
        parsed = np.vstack([task.values(part, facts["inputs"]) for part in parts])
        numbers, cells = parsed.copy(), {}
        for at, name in enumerate(facts["inputs"]):
            cells[name] = parsed[:, at].tolist()
            if codes := facts["categories"].get(name):
                places = np.nan_to_num(parsed[:, at], nan=-1).astype(int)
                numbers[:, at] = np.take([*codes.values(), np.nan], places)
                cells[name] = [
                    None if x == "(blank)" else x for x in np.take([*codes, None], places).tolist()
                ]
        return parsed, numbers, cells

    return rows


@pytest.fixture
def check_floats(run_c, rows_for):
    """C, Python and ONNX must each give the grader's answer and outputs for every row."""

    def check(model, network, task, *, named=True, name="model"):
        options = {"task": task if named else None, "replace": True}
        export = export_model(model, f"{name}.c", **options)
        facts, pipeline = export.to_json(), export.pipeline
        parsed, numbers, cells = rows_for(task, facts)
        outputs = pipeline.outputs(network, parsed)
        answers = pipeline.decoder.answers(outputs)
        classes, wanted = (answers, outputs) if facts["classes"] else (0 * answers, answers[:, None])

        def compare(given_classes, given):
            np.testing.assert_array_equal(given_classes, classes)
            np.testing.assert_allclose(given, wanted, rtol=1e-5, atol=2e-4 * wanted.std())

        compare(*run_c(export, numbers))
        predict = runpy.run_path(str(export_model(model, f"{name}.py", **options).files[0]))["predict"]
        compare(*zip(*map(predict, numbers.tolist()), strict=True))
        compare(*zip(*map(predict, pd.DataFrame(cells, dtype=object).to_dict("records")), strict=True))
        for raw in False, True:
            file = export_model(model, f"{name}.onnx", raw=raw, **options).files[0]
            onnx.checker.check_model(data := file.read_bytes(), full_check=True)
            session, feed = onnxruntime.InferenceSession(data), {"inputs": numbers.astype(np.float32)}
            if raw:
                assert [one.name for one in session.get_inputs()] == facts["inputs"]
                feed = {
                    one.name: np.array([[x or ""] for x in cells[one.name]], object)
                    if one.type == "tensor(string)"
                    else feed["inputs"][:, [at]]
                    for at, one in enumerate(session.get_inputs())
                }
            labels, given = session.run(None, feed)
            compare([facts["classes"].index(x) if facts["classes"] else 0 for x in labels[:, 0]], given)
        return export

    return check


@pytest.fixture
def check_integers(run_c, rows_for):
    """The C must give the bits that were scored, on the test rows and on wild ones, and keep the bound."""

    def check(model, task, bits=8):
        export = export_model(model, "whole.c", task=task, bits=bits, replace=True)
        facts, fixed = export.to_json(), export.quantised.fixed
        parsed, numbers, _ = rows_for(task, facts, ["test"])
        scales, count, random = np.array(facts["input_scales"]), len(parsed), np.random.default_rng(0)
        wild = random.choice([1 - 2**31, 2**31 - 1, np.nan, 0, 40_000, -(10**6)], parsed.shape) / scales
        wild = np.where(random.random(parsed.shape) < 0.3, numbers, wild)
        worded = [name in facts["categories"] for name in facts["inputs"]]
        numbers = np.r_[numbers, np.where(worded, numbers, wild), wild]
        classes, outputs = run_c(export, np.nan_to_num(np.round(numbers * scales), nan=-(2**31)))
        np.testing.assert_array_equal(
            outputs[: 2 * count], fixed.outputs(np.r_[parsed, np.where(worded, parsed, wild)])
        )
        assert "float" not in export.files[0].read_text()

        values = outputs[:count] / facts["output_scale"]
        given = {"classes": classes[:count], "values": values[:, 0]}.get(task.metric.takes)
        score = task.metric.score(
            task.metric.from_logits(values) if given is None else given, task.targets("test")
        )
        assert facts["score"] == float(score)
        if task.metric.higher_is_better:
            assert facts["score"] >= facts["float_score"] - 0.01
        else:
            assert facts["score"] <= facts["float_score"] * 1.02
        return facts

    return check
