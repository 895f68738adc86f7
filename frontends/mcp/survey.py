"""Runs in a guest, and says what its image holds. A Docker image's Python may be as old as 3.8."""

from __future__ import annotations

import json
import os
import platform
import re
import shutil
import sys

PACKAGES_MAX = 40
VERSIONS_MAX = 8

# These are named first. The others follow for as long as there is room.
WELL_KNOWN = """
    numpy pandas matplotlib scipy scikit-learn sympy seaborn plotly bokeh pillow opencv-python scikit-image
    torch tensorflow jax transformers statsmodels xgboost polars pyarrow duckdb networkx xarray nltk spacy
    openpyxl xlsxwriter python-docx pypdf reportlab beautifulsoup4 lxml requests httpx aiohttp flask django
    fastapi sqlalchemy pydantic pyyaml jinja2 ipython pytest
"""
PROGRAMS = """
    git curl wget jq rg sed awk tar sqlite3 make gcc g++ clang node npm java go rustc cargo ruby perl php
    pip sudo apt-get tmux
"""


def installed() -> dict[str, str]:
    """The version of each distribution. The names of their folders tell, with no file to open."""
    versions = {}
    for folder in filter(os.path.isdir, reversed(sys.path)):
        for entry in os.listdir(folder):
            match = re.fullmatch(r"([\w.]{1,40})-(\d[\w.+]{0,20})(-py[\d.]+)?\.(dist|egg)-info", entry)
            if match:
                versions[re.sub(r"[_.]+", "-", match.group(1)).lower()] = match.group(2)
    return versions


def describe_python() -> str:
    versions = installed()
    known = [name for name in WELL_KNOWN.split() if name in versions]
    others = sorted(set(versions) - set(known))
    named = [f"{name} {versions[name]}" for name in known[:VERSIONS_MAX]] + known[VERSIONS_MAX:] + others
    if len(named) > PACKAGES_MAX:
        shown = min(len(known), PACKAGES_MAX) if len(known) >= PACKAGES_MAX // 4 else PACKAGES_MAX
        named[shown:] = [f"and {len(named) - shown} more, which importlib.metadata lists"]
    packages = "these packages: " + ", ".join(named) if named else "no packages but its standard library"
    magics = " IPython's magics and ! lines work." if "ipython" in versions else ""
    return f"It has Python {platform.python_version()}, with {packages}.{magics}"


def describe_programs() -> str:
    found = [name for name in PROGRAMS.split() if shutil.which(name)]
    missing = [name for name in ("git", "curl", "gcc", "node", "pip") if name not in found]
    sentences = ["Its programs include " + ", ".join(found) + "."] if found else []
    return " ".join(sentences + (["It lacks " + ", ".join(missing) + "."] if missing else []))


print(json.dumps({"run_python": describe_python(), "run_command": describe_programs()}))
