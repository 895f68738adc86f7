"""An image that is large enough to be mapped piece by piece reads the same everywhere."""

import hashlib
import os
import random
import subprocess

from serve.harness import Box

FILE_COUNT, FILE_SIZE = 20, 5_000_001
HASHERS = """
import hashlib, mmap, os
def by_read(n): return hashlib.md5(open(f"/data/{n}", "rb").read()).hexdigest()
def by_map(n): return hashlib.md5(mmap.mmap(os.open(f"/data/{n}", 0), 0, prot=mmap.PROT_READ)).hexdigest()
"""


def test_pieces_are_reached_after_resets_pauses_and_forks(command, serve, tmp_path):
    generator, data = random.Random(1), tmp_path / "data"
    data.mkdir()
    digests = []
    for number in range(FILE_COUNT):
        (data / str(number)).write_bytes(content := generator.randbytes(FILE_SIZE))
        digests.append(hashlib.md5(content).hexdigest())
    environment = {"MAYFLY_HOME": str(tmp_path / "home")}
    build = [command, "image", "build", "large", "--add", f"{data}:/data"]
    subprocess.run(build, env=os.environ | environment, check=True)
    server = serve(environment=environment)

    for number in (3, 3, 17, 0):
        result = server.run(HASHERS + f"print(by_map({number}))", image="large")
        assert result["stdout"].strip() == digests[number], result

    box = server.create(templateID="large")
    box.value(HASHERS + "kept = mmap.mmap(os.open('/data/9', 0), 0, prot=mmap.PROT_READ); kept[0]")
    assert box.control("pause").status == 204 and box.control("connect").status == 201
    fork = Box(server, box.control("fork").json[0]["sandbox"])
    for each, hasher in ((box, "by_read"), (fork, "by_map")):
        assert each.value("hashlib.md5(kept).hexdigest()") == digests[9]
        assert each.value(f"' '.join(map({hasher}, range({FILE_COUNT})))") == " ".join(digests)
