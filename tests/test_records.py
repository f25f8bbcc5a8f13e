from pathlib import Path

import pytest
from netgolf.nas import replay
from netgolf.submissions import grade, read_model

RECORDS = Path(__file__).parents[1] / "benchmarks/records"


@pytest.mark.parametrize("name", ["pima", "breast-cancer", "heart-failure", "heart-disease", "iris"])
def test_a_record_passes_with_the_count_in_its_name_and_replays(builtin, name):
    (file,) = RECORDS.glob(f"{name}-*.h5")
    task = builtin(name)
    result = grade(task, file)
    assert (result.verdict, f"{name}-{result.parameters}") == ("pass", file.stem)
    assert replay(task, read_model(file)).matches
