"""The reward functions take tests as pandas and Arrow read them from Parquet."""

import datetime

import mayfly
import numpy
import pandas
import pyarrow.parquet
import pytest
from mayfly.rewards import compute_scores, trl_reward

ANSWER = "def add(a, b): return a + b\nif __name__ == '__main__' and open(0).read(): print(7)"
TESTS = [
    {"inputs": ["go"], "outputs": ["7"], "day": datetime.datetime(2024, 5, 1)},
    {"inputs": ["1\n2", "2\n2"], "outputs": ["3", "5"], "fn_name": "add"},
    {"assert_case": ["assert add(1, 2) == 3"], "level": 3},
]


def rows_of(table):
    return [row for _, row in table.iterrows()]


READERS = {
    "a column": lambda path: pandas.read_parquet(path)["tests"],
    "an array": lambda path: pandas.read_parquet(path)["tests"].to_numpy(),
    "Arrow's scalars": lambda path: pyarrow.parquet.read_table(path)["tests"],
    "records with NaN": lambda path: pandas.DataFrame(TESTS).to_dict("records"),
    "rows with NaN": lambda path: rows_of(pandas.DataFrame(TESTS)),
    "rows with NA": lambda path: rows_of(pandas.DataFrame(TESTS).convert_dtypes()),
}


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_tests_from_a_table(read, tmp_path):
    pandas.DataFrame({"tests": TESTS}).to_parquet(tmp_path / "train.parquet")
    tests = read(tmp_path / "train.parquet")
    assert compute_scores(None, numpy.array([ANSWER] * 3), tests, timeout=numpy.float32(5)) == [1, 0.5, 1]
    assert [mayfly.grade_answers(problem, [ANSWER])[0]["reward"] for problem in tests] == [1, 0.5, 1]


def test_numbers_and_conversations_from_a_table(tmp_path):
    said = [{"role": "assistant", "content": [{"text": None, "image": "a"}, {"text": ANSWER}]}]
    tests = {"fn_name": "add", "inputs": [[1, 2], [2**60, 1]], "outputs": [3, 2**60 + 1]}
    pandas.DataFrame({"said": [said], "tests": [tests]}).to_parquet(tmp_path / "train.parquet")
    table = pandas.read_parquet(tmp_path / "train.parquet")
    assert trl_reward(None, table["said"], ground_truth=table["tests"]) == [1]
