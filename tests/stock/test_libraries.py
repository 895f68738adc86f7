"""Python's packages in `dev` give results that are known beforehand."""

import shutil
import subprocess

import pytest

CASES = {
    "scikit-learn": (
        """
        from sklearn import datasets, decomposition, ensemble, model_selection
        features, kinds = datasets.load_iris(return_X_y=True)
        print(decomposition.PCA(2).fit(features).explained_variance_ratio_.round(4))
        forest = ensemble.RandomForestClassifier(20, random_state=0)
        print(model_selection.cross_val_score(forest, features, kinds, n_jobs=2).mean() > 0.9)
        """,
        "[0.9246 0.0531]\nTrue",
    ),
    # NIST's certified values for Longley's data.
    "statsmodels": (
        """
        import statsmodels.api as sm
        data = sm.datasets.longley.load_pandas()
        fit = sm.OLS(data.endog, sm.add_constant(data.exog)).fit()
        print(round(fit.params["const"], 1), round(fit.params["YEAR"], 4), round(fit.rsquared, 9))
        """,
        "-3482258.6 1829.1515 0.995479005",
    ),
    "polars": (
        """
        import polars as pl
        pl.DataFrame({"n": range(1_000_000)}).write_parquet("n.parquet")
        sums = pl.scan_parquet("n.parquet").group_by((pl.col("n") % 2).alias("odd")).agg(pl.col("n").sum())
        print(sums.sort("odd").collect().rows())
        """,
        "[(0, 249999500000), (1, 250000000000)]",
    ),
    "duckdb": (
        """
        import duckdb, pandas
        names = pandas.DataFrame({"odd": [0, 1], "name": ["even", "odd"]})
        with duckdb.connect("n.db") as base:
            base.sql("create table t as select range as n from range(1000000)")
        query = "select name, sum(n) from t join names on n % 2 = odd group by name order by name"
        print(duckdb.connect("n.db").sql(query).fetchall())
        """,
        "[('even', 249999500000), ('odd', 250000000000)]",
    ),
    "opencv": (
        """
        import cv2, numpy
        picture = numpy.zeros((100, 100), "uint8")
        picture[10:30, 20:60] = 255
        cv2.imwrite("p.png", picture)
        outlines, _ = cv2.findContours(cv2.imread("p.png", 0), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        print([cv2.boundingRect(outline) for outline in outlines])
        """,
        "[(20, 10, 40, 20)]",
    ),
    "numba": (
        """
        import numba
        @numba.njit(parallel=True)
        def primes_below(end):
            count = 0
            for n in numba.prange(2, end):
                divisor = 2
                while divisor * divisor <= n and n % divisor:
                    divisor += 1
                count += 1 if divisor * divisor > n else 0
            return count
        print(primes_below(100_000))
        """,
        "9592",
    ),
    "the rest of E2B's template": (
        """
        import aiohttp, bokeh.plotting, bs4, docx, gensim, imageio, IPython, librosa, nltk, openpyxl, orjson
        import plotly.express, seaborn, skimage.filters, soundfile, spacy, sympy, textblob, tornado, xarray
        print([token.text for token in spacy.blank("en")("Don't stop.")], librosa.hz_to_note(440))
        """,
        "['Do', \"n't\", 'stop', '.'] A4",
    ),
    "matplotlib, with Chinese text and no warning": (
        """
        import warnings, matplotlib.pyplot as plt
        warnings.simplefilter("error", UserWarning)
        plt.title("\\u4f60\\u597d")
        plt.savefig("p.png")
        print(open("p.png", "rb").read(4))
        """,
        "b'\\x89PNG'",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_library_computes_the_right_result(installed, python, name):
    code, expected = CASES[name]
    assert python(installed("dev"), code) == expected


def test_the_packages_meet_each_others_needs(installed, shell):
    assert shell(installed("dev"), "pip check; dpkg --audit") == "No broken requirements found."


@pytest.mark.skipif(not shutil.which("micromamba"), reason="PyPI's PyTorch needs gigabytes of CUDA")
def test_conda_forges_pytorch_learns_exclusive_or(installed, mayfly, shell, tmp_path):
    if "pytorch" not in mayfly("image", "list").split():
        create = ["micromamba", "create", "--quiet", "--yes", "--override-channels", "--channel=conda-forge"]
        create += [
            f"--root-prefix={tmp_path}/root",
            f"--prefix={tmp_path}/conda",
            "--relocate-prefix=/opt/conda",
        ]
        subprocess.run([*create, "python=3.13", "pytorch-cpu", "libblas=*=*openblas"], check=True)
        mayfly("image", "build", "pytorch", "--from", installed("dev"), f"--add={tmp_path}/conda:/opt/conda")
        shutil.rmtree(tmp_path)
    script = """
        /opt/conda/bin/python - <<END
        import torch
        torch.manual_seed(0)
        inputs, wanted = torch.tensor([[0., 0], [0, 1], [1, 0], [1, 1]]), torch.tensor([[0.], [1], [1], [0]])
        model = torch.nn.Sequential(torch.nn.Linear(2, 16), torch.nn.Tanh(), torch.nn.Linear(16, 1))
        optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
        for _ in range(300):
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(model(inputs), wanted).backward()
            optimizer.step()
        print(model(inputs).round().int().flatten().tolist())
        END
    """
    assert shell("pytorch", script) == "[0, 1, 1, 0]"
