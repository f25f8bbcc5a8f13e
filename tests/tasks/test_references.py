"""The [[references]] of a task file."""

from pathlib import Path

import pytest
from netgolf.tasks import UnusableTask, copy_task, load_task

BY_REFERENCES = 'marks.by = "references"\n'
BASELINE = '[[references]]\nname = "TA\'s baseline"\nfile = "models/secret.onnx"\nmark = 70\n'


def written(folder: Path, text: str) -> Path:
    folder.mkdir(exist_ok=True)
    (path := folder / "contest.toml").write_text(f'extends = "iris"\n{text}')
    return path


def test_a_file_is_found_from_the_task_file_that_names_it(tmp_path):
    written(tmp_path / "first", BASELINE)
    (child := tmp_path / "child.toml").write_text('extends = "first/contest.toml"')
    [reference] = load_task(child).definition.references
    assert (reference.file, reference.mark) == (tmp_path / "first/models/secret.onnx", 70)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BY_REFERENCES, "needs a .*references.* table"),
        (BASELINE * 2, "two have the name"),
        (BY_REFERENCES + BASELINE.replace("70", "101"), "to marks.best"),
        (BY_REFERENCES + BASELINE.replace("70", "59"), "from marks.last_pass"),
        (BASELINE.replace("mark", "marc"), "did you mean"),
        ('rank_by = "speed"', "'size' or 'score'"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, words):
    with pytest.raises(UnusableTask, match=words):
        load_task(written(tmp_path, text))


def test_the_students_copy_loads_and_names_no_file(tmp_path):
    paths = copy_task(load_task(written(tmp_path, BY_REFERENCES + BASELINE)), tmp_path / "out")
    assert not any(b"secret" in path.read_bytes() for path in paths)
    assert [(one.name, one.mark) for one in load_task(paths[0]).definition.references] == [
        ("TA's baseline", 70)
    ]


def test_the_students_copy_is_not_written_beside_a_reference(tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models/secret.onnx").touch()
    with pytest.raises(UnusableTask, match=r"secret\.onnx would reach the students"):
        copy_task(load_task(written(tmp_path, BASELINE)), tmp_path / "models")
