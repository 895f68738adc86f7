"""Generators differ from job to job and repeat under --seed, even those seeded before the snapshot."""

import subprocess

import pytest

PRELOADED = """
import multiprocessing, random, sqlite3, ssl, tempfile
own, fixed = random.Random(), random.Random(5)
own.gauss(0, 1), random.gauss(0, 1), ssl.RAND_bytes(1), tempfile.mktemp()
database = sqlite3.connect(':memory:')
database.execute('select random()').fetchone()
"""

DRAW = """
import multiprocessing, os, random, secrets, sqlite3, ssl, tempfile, uuid, held
print(random.gauss(0, 1))
print(random.getrandbits(64))
print(random.Random().random())
print(held.own.gauss(0, 1))
print(os.urandom(8).hex())
print(secrets.token_hex())
print(uuid.uuid4())
print(ssl.RAND_bytes(8).hex())
print(tempfile.mktemp())
print(held.database.execute('select random()').fetchone())
print(bytes(multiprocessing.current_process().authkey).hex())
"""


@pytest.fixture(scope="module")
def image(command, output, tmp_path_factory):
    module = tmp_path_factory.mktemp("image") / "held.py"
    module.write_text(PRELOADED)
    packages = output("import site; print(site.getsitepackages()[0], end='')")
    added = f"{module}:{packages}/held.py"
    subprocess.run([command, "image", "build", "generators", "--add", added, "--preload", "held"], check=True)
    yield "--image=generators"
    subprocess.run([command, "image", "rm", "generators"], check=True)


def repeated_lines(first, second):
    pairs = zip(DRAW.splitlines()[2:], first.splitlines(), second.splitlines(), strict=True)
    return [source for source, one, other in pairs if one == other]


def test_each_generator_differs_between_jobs(output, image):
    assert repeated_lines(output(DRAW, image), output(DRAW, image)) == []


def test_a_seed_repeats_them_all(output, image):
    first = output(DRAW, image, "--seed", 0)
    assert output(DRAW, image, "--seed", 0) == first
    assert repeated_lines(first, output(DRAW, image, "--seed", 1)) == []


def test_a_generator_with_its_own_seed_is_left_alone(output, image):
    assert (
        output("import held, random; print(held.fixed.random() == random.Random(5).random())", image)
        == "True\n"
    )


def test_the_shared_generator_is_whole(output):
    code = """
import random
words = random.getstate()[1][:624]
print(len(set(words)), sum(bin(word).count('1') for word in words))
"""
    distinct, ones = map(int, output(code, "--seed", 3).split())
    assert distinct >= 620
    assert abs(ones - 624 * 16) < 500
