"""A stand-in for a problem's tests, which warm_pytest.py compiles and runs. Some fail, as many tests do."""

import unittest
import unittest.mock
from pathlib import Path
from typing import Iterator, List

import pytest

EXPECTED_COUNTS = (7, 12)


@pytest.fixture
def numbers() -> Iterator[List[int]]:
    yield [3, 1, 2]


def test_comparisons(numbers: List[int]) -> None:
    assert sorted(numbers) == [1, 2, 3]
    assert 1 in numbers and not numbers[0] < 2, "a message"
    assert sum(numbers) / 10 == pytest.approx(0.6)


@pytest.mark.parametrize(("actual", "expected"), [(1, 1), (1, 2), ("ab", "ac"), ([1], [2]), ({1: 2}, {1: 3})])
def test_parameters(actual: object, expected: object) -> None:
    assert actual == expected


def test_raising() -> None:
    with pytest.raises(ValueError, match="literal"):
        int("x")


def test_not_raising() -> None:
    with pytest.raises(ValueError):
        int("1")


def test_output(capsys: "pytest.CaptureFixture[str]", monkeypatch: "pytest.MonkeyPatch") -> None:
    monkeypatch.setattr("builtins.input", lambda: "2")
    print(input())
    assert capsys.readouterr().out == "2\n"


@pytest.mark.skip
def test_skipped() -> None:
    raise NotImplementedError


class TestInClass:
    def setup_method(self) -> None:
        self.number = 1

    def test_attribute(self) -> None:
        assert self.number

    def test_files(self, tmp_path: Path) -> None:
        assert not list(tmp_path.iterdir())


class Case(unittest.TestCase):
    def test_mock(self) -> None:
        self.assertEqual(unittest.mock.Mock(return_value=1)(), 1)
