"""Each command of `mayfly image` explains itself, and bash completes its flags and the images' names."""

import os
import subprocess
from pathlib import Path

import pytest
from images.docker.archives import layout_of, member, tar_of

COMPLETION = Path(__file__).resolve().parents[3] / "packaging/completion.bash"
FLAGS = {
    "import": "--select",
    "pull": "--name",
    "build": "--file --build-arg --target --no-cache --allow --allow-private --memory --disk --timeout",
    "list": "--json",
    "rm": "--help",
    "prune": "--help",
}


def completions(site, *words):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _mayfly; echo "${COMPREPLY[@]}"'
    arguments = ["bash", "-c", script, COMPLETION, *site.command, *words]
    environment = os.environ | {"MAYFLY_HOME": str(site.home)}
    return subprocess.check_output(arguments, env=environment, text=True).split()


@pytest.mark.parametrize("name", FLAGS)
def test_help_and_completion_know_each_command_and_its_flags(site, command, name):
    assert f"\n    {name} " in subprocess.check_output([command, "image", "--help"], text=True)
    assert name in completions(site, "image", "")
    assert set(FLAGS[name].split()) <= set(completions(site, "image", name, "--"))


def test_a_name_with_a_colon_is_completed(site, load):
    load("team/tool:1.0", layout_of([tar_of(member("a"))]))
    assert completions(site, "exec", "--image", "te") == ["team/tool:1.0"]
    assert completions(site, "exec", "--image", "team/tool", ":") == ["1.0"]
    assert completions(site, "image", "rm", "team/tool", ":", "1") == ["1.0"]
