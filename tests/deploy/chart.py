"""Renders the Helm chart."""

import json
import subprocess
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
CHART = ROOT / "packaging/chart"
NEEDED = {"image": {"repository": "mayfly"}, "kvm": {"group": 993}}


def helm_template(values, release="mayfly"):
    words = ["helm", "template", release, CHART, "--namespace=team", "--values=-"]
    return subprocess.run(words, input=json.dumps(values), capture_output=True, text=True)


def render(**values):
    """Each object, by its kind and its name."""
    done = helm_template(NEEDED | values)
    assert done.returncode == 0, done.stderr
    return {
        (each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(done.stdout) if each
    }


def render_pod(**values):
    return render(**values)["StatefulSet", "mayfly"]["spec"]["template"]["spec"]
