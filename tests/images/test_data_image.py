"""The data image, in a VM. Skipped until `make data-image` has built it."""

import textwrap
from pathlib import Path

import pytest


@pytest.fixture
def data(command, run):
    if not (Path(command).parents[1] / "share/mayfly/images/data.image").exists():
        pytest.skip("`make data-image` builds the data image")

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


def test_cjk_text_is_drawn_under_any_font_or_theme_with_no_warning(data):
    code = """
        import matplotlib.pyplot as plt, seaborn
        def draw(name):
            plt.figure(figsize=(2, 2)).text(0, 0, "销售额 ひらがな 한국어", weight="bold")
            plt.figtext(0, 0.5, "面积 $m^2$")
            plt.savefig(name)
        draw("plot.pdf")
        for setting in {"family": "SimHei"}, {"sans-serif": ["Microsoft YaHei"]}, {"family": "serif"}:
            plt.rcdefaults()
            plt.rc("font", **setting)
            draw("plot.png")
        seaborn.set_theme()
        seaborn.barplot(x=["销售额", "한국어"], y=[-1, 2])
        plt.savefig("plot.png")
    """
    assert data(code) == ""


def test_korean_is_as_wide_in_a_formula_or_an_outline_as_chinese(data):
    code = """
        from matplotlib.textpath import TextPath
        def width(text): return TextPath((0, 0), text, size=10).get_extents().width
        print(*(round(width("한국어" + tail) / width("销售额" + tail)) for tail in ("", " $x$")))
    """
    assert data(code) == "1 1"


def test_another_missing_font_is_mentioned_once(data):
    code = """
        import sys, matplotlib.pyplot as plt
        sys.stderr = sys.stdout
        plt.rc("font", family="Papyrus")
        plt.title("面积")
        plt.savefig("plot.png")
    """
    assert data(code) == "findfont: Font family 'Papyrus' not found."


def test_pandas_has_its_optional_packages(data):
    code = """
        import io, pandas as pd
        table = pd.DataFrame({"a": [1, 2]})
        assert table.to_markdown(index=False).startswith("|   a |")
        assert "yellow" in table.style.highlight_max().to_html() and "tabular" in table.to_latex()
        for flavor in "lxml", "bs4":
            assert pd.read_html(io.StringIO(table.to_html(index=False)), flavor=flavor)[0].equals(table)
        assert pd.read_xml(io.StringIO(table.to_xml(index=False))).equals(table)
        table.to_excel("t.xlsx", sheet_name="one", engine="xlsxwriter")
        with pd.ExcelWriter("t.xlsx", mode="a") as writer:
            table.to_excel(writer, sheet_name="two")
        old_reader = pd.compat._optional.import_optional_dependency("xlrd")
        print(*pd.read_excel("t.xlsx", sheet_name=None), old_reader.__name__)
    """
    assert data(code) == "one two xlrd"


def test_psutil_reads_the_machine_and_the_process(data):
    code = """
        import psutil, socket
        listener, file = socket.create_server(("127.0.0.1", 8090)), open("/tmp/open", "w")
        for name in "virtual_memory swap_memory cpu_times cpu_stats disk_io_counters net_io_counters".split():
            getattr(psutil, name)()
        process = psutil.Process()
        assert process.as_dict()["ionice"].value == 0 and psutil.net_if_stats()["lo"].isup
        print([each.laddr.port for each in process.net_connections()], process.open_files()[-1].path)
    """
    assert data(code) == "[8090] /tmp/open"


def test_ipython_displays_as_text_in_a_script(data):
    assert data("from IPython.display import display; display([1, 2])") == "[1, 2]"


def test_the_default_image_knows_which_packages_and_modules_are_here(data):
    code = """
        from importlib import metadata
        from packaging.utils import canonicalize_name
        for package in metadata.distributions(path=["/usr/lib/python3.13/site-packages"]):
            record = package.read_text("RECORD").splitlines()
            tops = {line.split(",")[0].split("/")[0].removesuffix(".py") for line in record}
            modules = [top for top in tops if top.isidentifier() and top[0] != "_"]
            print(canonicalize_name(package.name), *sorted(modules))
    """
    listed = Path(__file__).parents[2] / "images/recipes/root/files/usr/lib/python3.13/site-packages/pip"
    assert sorted(data(code).splitlines()) == (listed / "data-packages.txt").read_text().splitlines()


def test_pytest_and_the_http_clients_load(data):
    code = """
        import httpx, pytest, requests
        httpx.Client(), requests.Session()
        open("test_it.py", "w").write("def test_it(): pass")
        pytest.main(["-q", "test_it.py"])
    """
    assert "1 passed" in data(code)
