"""Fixtures for the tests of `mayfly run`."""

import subprocess

import pytest


@pytest.fixture
def mayfly(command, tmp_path):
    """mayfly(*words, stdin=b"") runs the command in the test's own folder."""

    def call(*words, stdin=b"", **options):
        words = [word if isinstance(word, bytes) else str(word) for word in words]
        return subprocess.run([command, *words], input=stdin, capture_output=True, cwd=tmp_path, **options)

    return call


@pytest.fixture(scope="session", autouse=True)
def template(output):
    """The first run builds the template, and says so on stderr."""
    output("")
