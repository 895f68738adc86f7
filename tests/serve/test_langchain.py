"""Runs LangChain's sandbox suite against the server, in an environment with the versions that it needs."""

import os
import re
import subprocess
from pathlib import Path


def test_langchains_sandbox_suite(server, command, tmp_path):
    python = Path(command).parents[1] / "venv-langchain/bin/python"
    assert python.exists(), "run `make test-programs`"
    (tmp_path / "pytest.ini").write_text("[pytest]\nasyncio_mode = auto\n")
    suite = Path(__file__).parent / "langchain/suite.py"
    done = subprocess.run(
        [python, "-B", "-m", "pytest", "-q", "--tb=short", "-c", "pytest.ini", "--noconftest", suite],
        cwd=tmp_path,
        env=os.environ | {"LANGSMITH_TRACING": "false"},
        capture_output=True,
        text=True,
    )
    summary = done.stdout.splitlines()[-1]
    assert done.returncode == 0, done.stdout
    assert int(re.match(r"(\d+) passed", summary)[1]) > 50 and "skipped" not in summary, summary
