"""The readers of strangers' files, on seeded damage: each gives a result or an ImageError, and nothing else.

MAYFLY_FUZZ_ROUNDS makes the run longer, and MAYFLY_FUZZ_SEED makes it another.
"""

import bz2
import collections
import contextlib
import copy
import functools
import io
import json
import lzma
import os
import random
import re
import subprocess
import tarfile

import pytest
from images.docker import archives
from images.docker.archives import folder, gzipped, hard_link, link, member, tar_of
from images.docker.model import Model
from mayfly_image.budget import Allowance, Budget
from mayfly_image.convert import write_layer
from mayfly_image.dockerfile.archives import read_archive
from mayfly_image.erofs.format import BLOCK_BYTES, FOLDER_RECORD, SUPERBLOCK_OFFSET
from mayfly_image.erofs.reader import LayerFile
from mayfly_image.importing import import_image
from mayfly_image.layers import new_layer, run_tool
from mayfly_image.manifest import read_manifest
from mayfly_image.merge import write_merged
from mayfly_image.report import ImageError
from mayfly_image.store import Store
from mayfly_image.view import View

ROUNDS = int(os.environ.get("MAYFLY_FUZZ_ROUNDS", "600"))
SEED = os.environ.get("MAYFLY_FUZZ_SEED", "1")
PIECES = [
    *(
        b"\0",
        b"\xff",
        b"\x80",
        b"0",
        b"1",
        b"2",
        b"5",
        b"7" * 11,
        b"\xff" * 12,
        b"\x80" + b"\x7f" * 11,
        b"-1",
    ),
    *(
        b"/",
        b"../",
        b".wh.",
        b".wh..wh..opq\0",
        b"\n",
        b"=",
        b" ",
        b",",
        b"x",
        b"g",
        b"L",
        b"K",
        b"S",
        bytes(8),
    ),
]
HEADER_FIELDS = [0, 1, 2, 100, 108, 116, 124, 130, 136, 156, 157, 257, 329, 337, 345, 386, 398, 482, 483]
VALUES = [
    None,
    True,
    -1,
    2**70,
    1.5,
    "",
    " ",
    "\0",
    "\ud800",
    "a\nb",
    "../a",
    "a=",
    "x" * 5000,
    [],
    [[]],
    [""],
    {},
]
ASSORTED = [
    folder("d", pax_headers={"SCHILY.xattr.user.a": "b", "SCHILY.xattr.trusted.c": "d", "mtime": "1.5"}),
    member("d/file", b"data" * 200, uid=2**24),
    member("d/" + "long" * 40 + "/name"),
    hard_link("d/hard", "d/file"),
    link("way", "d"),
    member("way/.wh.file"),
    member("null", type=tarfile.CHRTYPE, devmajor=1, devminor=3),
    member("a/.wh..wh..opq"),
]


def fuzz(attempt, rounds=ROUNDS):
    """Calls `attempt(generator)` many times. Some calls must succeed and some fail, or it shows little."""
    outcomes = collections.Counter()
    for number in range(rounds):
        try:
            attempt(random.Random(f"{SEED} {number}"))
            outcomes["taken"] += 1
        except ImageError as error:
            assert str(error).isprintable(), number
            outcomes["refused"] += 1
        except Exception as error:
            raise AssertionError(f"round {number}") from error
    assert min(outcomes["taken"], outcomes["refused"]) > rounds // 300, outcomes


def damaged(generator, data, places):
    result = bytearray(data)
    for at in generator.choices(places, k=generator.choice([1, 1, 2, 4])):
        piece = generator.choice([generator.choice(PIECES), generator.randbytes(1)])[: len(data) - at]
        result[at : at + len(piece)] = piece
    return result[: generator.choice(places)] if generator.random() < 0.05 else result


def damaged_tar(generator, tar):
    """Damages headers and pax records, and mends the checksums so that the damage is read."""
    headers = [found.start() - 257 for found in re.finditer(b"ustar", tar)]
    places = [start + field for start in headers for field in HEADER_FIELDS]
    places += [at for found in re.finditer(rb"\d+ [\w.]+=.*\n|(\d+\n)+", tar) for at in range(*found.span())]
    result = damaged(generator, tar, places)
    for start in (start for start in headers if start + 512 <= len(result)):
        result[start + 148 : start + 156] = b" " * 8
        result[start + 148 : start + 155] = b"%06o\0" % sum(result[start : start + 512])
    return bytes(result)


def converted(scratch, tar, lower=()):
    budget = Budget(layer_bytes=Allowance(2**24, "the fuzzer's layer is too large"))
    return new_layer(scratch, functools.partial(write_layer, chunks=[tar], lower=lower, budget=budget))


def read_all(layers):
    view = View(layers)
    for path, file in view.walk(view.root):
        file.read()
        with contextlib.suppress(ImageError):  # A sound layer may have a loop of links.
            view.lookup(path)


@pytest.fixture
def scratch(tmp_path):
    """scratch() returns a folder, which it has emptied."""

    def emptied():
        for path in (tmp_path / "scratch").iterdir():
            path.unlink()
        return tmp_path / "scratch"

    (tmp_path / "scratch").mkdir()
    return emptied


@pytest.fixture
def tars(tmp_path):
    with (tmp_path / "holes").open("wb") as file:
        for number in range(6):
            file.seek(number * 20_000)
            file.write(b"x")
    command = ["tar", "--sparse", "--mtime=@0", "--owner=0", "--group=0", "-cC", tmp_path, "holes"]
    pax = ["--format=pax", "--pax-option=delete=[ac]time,exthdr.name=x"]
    forms = [["--format=gnu"], *([*pax, f"--sparse-version={each}"] for each in ("0.0", "0.1", "1.0"))]
    model = Model(1)
    return [
        *(subprocess.check_output([*command, *flags]) for flags in forms),
        *(
            tar_of(*ASSORTED, form=form)
            for form in (tarfile.PAX_FORMAT, tarfile.GNU_FORMAT)
            for _ in range(2)
        ),
        *(model.new_layer() for _ in range(4)),
    ]


def test_layer_tars(tars, scratch, tmp_path):
    lower = [converted(tmp_path, tar_of(*ASSORTED))]

    def attempt(generator):
        layer = converted(scratch(), damaged_tar(generator, generator.choice(tars)), lower)
        try:
            read_all([*lower, layer])
        except ImageError as error:
            raise AssertionError("a layer was written that cannot be read") from error

    fuzz(attempt, 3 * ROUNDS)


def test_archives_that_add_extracts(tars, scratch):
    def attempt(generator):
        with (scratch() / "spool").open("w+b") as spool:
            read_archive([damaged_tar(generator, generator.choice(tars))], spool)

    fuzz(attempt)


def test_compressed_data_gives_the_same_layer_or_an_error(scratch, tmp_path):
    tar = tar_of(*ASSORTED)
    forms = [
        gzipped(tar),
        gzipped(tar[:999]) + gzipped(tar[999:]),
        bz2.compress(tar),
        lzma.compress(tar, preset=0),
    ]
    forms.append(subprocess.check_output(["zstd", "-c"], input=tar))
    right = converted(tmp_path, tar).hash

    def attempt(generator):
        data = generator.choice(forms)
        assert converted(scratch(), bytes(damaged(generator, data, range(len(data))))).hash == right

    fuzz(attempt)


def places_in(document):
    for key in list(document) if isinstance(document, dict) else range(len(document)):
        yield document, key
        if isinstance(document[key], dict | list):
            yield from places_in(document[key])


def test_documents_and_whole_archives(tmp_path):
    store = Store(tmp_path / "prefix", tmp_path / "home")
    layers = [tar_of(*ASSORTED), tar_of(member("top"))]
    settings = {"Env": ["a=b"], "User": "u", "WorkingDir": "/w", "Cmd": ["c"], "Entrypoint": ["e"]}
    settings |= {"Labels": {"a": "b"}, "Shell": ["s"], "OnBuild": ["RUN a"], "Volumes": {"/v": {}}}

    def attempt(generator):
        def spoiled(document):
            """Each document is spoiled before it is hashed, so that the damage is read."""
            document = json.loads(json.dumps(document))
            if generator.random() < 0.3:
                holder, key = generator.choice(list(places_in(document)))
                other, other_key = generator.choice(list(places_in(document)))
                holder[key] = copy.deepcopy(generator.choice([*VALUES, other[other_key]]))
            return json.dumps(document).encode()

        layout = archives.Layout()
        add = layout.add
        layout.add = lambda kind, content: add(
            kind, content if isinstance(content, bytes) else spoiled(content)
        )
        files = layout.listing(latest=layout.add_index(layout.add_image(layers, settings)))
        files = generator.choice([files, files, archives.saved_files(layers, settings)])
        for name in files.keys() & {"index.json", "manifest.json"}:
            files[name] = spoiled(json.loads(files[name]))
        tar = archives.tar_of_files(files)
        (tmp_path / "archive").write_bytes(damaged_tar(generator, tar) if generator.random() < 0.2 else tar)
        with store.working() as scratch:
            import_image(store, "made", str(tmp_path / "archive"), scratch)
        try:
            read_all(read_manifest(store.path_of("made")).layers)
        except ImageError as error:
            raise AssertionError("an image was saved that cannot be read") from error

    fuzz(attempt)


def test_layers_of_this_tool_and_of_mkfs(scratch, tmp_path):
    files = {f"d{number % 3}/sub/{'name' * number}": b"x" * 50 * number for number in range(1, 12)}
    (archives.write_files(tmp_path / "tree", files) / "link").symlink_to("d1/sub")
    flags = ["-T0", "--all-root", "-U00000000-0000-0000-0000-000000000001"]
    run_tool("mkfs.erofs", *flags, tmp_path / "made", tmp_path / "tree")
    sound = converted(tmp_path, tar_of(*ASSORTED))
    samples = [path.read_bytes() for path in (sound.path, tmp_path / "made")]
    is_data = re.compile(rb"x{4}|data|\0{8}").match
    places = [[at for at in range(SUPERBLOCK_OFFSET, len(data)) if not is_data(data, at)] for data in samples]

    def attempt(generator):
        data = damaged(generator, *generator.choice(list(zip(samples, places, strict=True))))
        layer = new_layer(scratch(), lambda file: file.write(data))
        read_all([sound, layer])
        write_merged(io.BytesIO(), [sound, layer])

    fuzz(attempt, 2 * ROUNDS)


def test_a_layer_whose_folders_share_their_folders_is_damaged(tmp_path):
    """With two names for each of 60 nested folders, a walk would never end."""
    layer = converted(
        tmp_path, tar_of(*(folder("a/" * depth + name) for depth in range(60) for name in "ab"))
    )
    data, file = bytearray(layer.path.read_bytes()), LayerFile(layer)
    inode = file.root()
    while names := inode.names():
        (offset, size), *_ = inode.runs
        assert size < BLOCK_BYTES
        at = offset + 3 * FOLDER_RECORD.size  # after ".", ".." and "a"
        data[at : at + 8] = names[b"a"].to_bytes(8, "little")
        inode = file.inode(names[b"a"])
    layer.path.write_bytes(data)
    with pytest.raises(ImageError, match="damaged"):
        read_all([layer])
