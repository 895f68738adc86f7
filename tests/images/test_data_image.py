"""The data image, in a VM. Skipped until `make images` has built it."""

import textwrap
from pathlib import Path

import pytest


@pytest.fixture
def data(command, run):
    if not (Path(command).parents[1] / "share/mayfly/images/data.image").exists():
        pytest.skip("`make images` builds the data image")

    def quiet_output(code):
        result = run(textwrap.dedent(code), "--image", "data", "--timeout", 120)
        assert (result["status"], result["stderr"]) == ("ok", ""), result
        return result["stdout"].strip()

    return quiet_output


def test_the_main_libraries_are_preloaded(data):
    assert data("import sys; print({'numpy', 'pandas', 'matplotlib.pyplot'} <= set(sys.modules))") == "True"


def test_tables_survive_excel_and_parquet(data):
    code = """
        import pandas as pd
        table = pd.DataFrame({"key": list("aba"), "value": [1, 2, 3]})
        table.to_excel("table.xlsx", index=False)
        pd.read_excel("table.xlsx").to_parquet("table.parquet")
        print(pd.read_parquet("table.parquet").groupby("key")["value"].sum().to_dict())
    """
    assert data(code) == "{'a': 4, 'b': 2}"


def test_the_numerical_libraries_work(data):
    code = """
        import numpy, numpy.testing, scipy.integrate, scipy.linalg, scipy.stats, sympy
        matrix = numpy.random.default_rng(1).random((200, 200))
        numpy.testing.assert_allclose(matrix @ scipy.linalg.inv(matrix), numpy.eye(200), atol=1e-8)
        print(round(scipy.integrate.quad(scipy.stats.norm.pdf, -9, 9)[0], 6), sympy.integrate("2*x"))
    """
    assert data(code) == "1.0 x**2"


def test_cjk_text_is_drawn_with_no_missing_glyph(data):
    code = """
        import matplotlib.pyplot as plt, PIL.Image, seaborn
        seaborn.barplot(x=["销售额", "ひらがな", "한국어"], y=[1, 2, 3])
        plt.savefig("plot.png")
        print(PIL.Image.open("plot.png").size)
    """
    assert data(code) == "(640, 480)"


def test_pytest_and_the_http_clients_load(data):
    code = """
        import httpx, pytest, requests
        httpx.Client(), requests.Session()
        open("test_it.py", "w").write("def test_it(): pass")
        pytest.main(["-q", "test_it.py"])
    """
    assert "1 passed" in data(code)
