"""Whiteouts, opaque folders, links and merged layers give the files that the OCI specification says."""

import functools
import os
import subprocess
import tarfile

import pytest
from images.docker.archives import (
    folder,
    hard_link,
    layout_of,
    link,
    member,
    shell_layer,
    tar_of,
    tar_of_files,
)
from images.docker.model import Model, items_in_tar, items_in_view, summary
from mayfly_image.budget import Budget
from mayfly_image.convert import write_layer
from mayfly_image.layers import new_layer, run_tool
from mayfly_image.merge import write_merged
from mayfly_image.view import View

SEEDS = int(os.environ.get("MAYFLY_TEST_SEEDS", "30"))


def converted(scratch, tar, lower=()):
    return new_layer(scratch, functools.partial(write_layer, chunks=[tar], lower=lower, budget=Budget()))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_layers_show_what_the_model_has_merged_or_not(seed, tmp_path):
    model, layers = Model(seed), []
    for _ in range(20):
        layers.append(converted(tmp_path, model.new_layer(), layers))
        assert summary(items_in_view(View(layers))) == summary(model.items)
    while len(layers) > 1:
        start = model.random.randrange(len(layers) - 1)
        run = slice(start, start + model.random.randint(2, 5))
        layers[run] = [new_layer(tmp_path, functools.partial(write_merged, layers=layers[run]))]
        assert summary(items_in_view(View(layers))) == summary(model.items)
    run_tool("fsck.erofs", "--extract", layers[0].path)


@pytest.mark.parametrize("seed", range(2, 3 + SEEDS // 10))
def test_a_guest_sees_what_the_model_has_in_an_archive_of_20_layers(seed, site, load, command):
    model = Model(seed, top=("t",))
    layers = [shell_layer(), tar_of(folder("t")), *(model.new_layer() for _ in range(18))]
    assert "Merging 20 layers into 15" in load("made", tar_of_files(layout_of(layers)))
    arguments = [command, "exec", "--image", "made", "--", "tar", "-c", "t"]
    items = items_in_tar(subprocess.check_output(arguments, env=os.environ | {"MAYFLY_HOME": str(site.home)}))
    del items[("t",)]
    assert summary(items) == summary(model.items)


@pytest.mark.parametrize(
    ("lower", "upper", "paths"),
    [
        ([member("d/a")], [member("d/b"), member("d/.wh..wh..opq")], "d d/b"),
        ([member("a")], [member("a"), member(".wh.a")], "a"),
        ([member("d/a")], [member(".wh.d"), member("d/b")], "d d/b"),
        ([member("d/a"), member("b")], [member(".wh..wh..opq"), member("d/c")], "d d/c"),
        ([member("d/a"), link("l", "d")], [folder("l"), member("l/.wh..wh..opq")], "d d/a l"),
        ([member("d/a"), link("l", "d")], [member("l/.wh.a")], "d l"),
        ([link("l", "../../../d")], [member("l/a")], "d d/a l"),
        ([member("d")], [member("d/a")], "d d/a"),
        ([member("a")], [member("/b"), member("./c//d/../e")], "a b c c/e"),
        ([member("a")], [member(".wh..wh.plnk/1"), hard_link("b", ".wh..wh.plnk/1")], "a b"),
        ([member("a")], [member("a", type=tarfile.CHRTYPE)], "a"),
    ],
    ids=[
        *("a late opaque mark", "a whiteout spares its own layer", "a folder made again", "an opaque root"),
        *("a folder in place of a link", "a whiteout through a link", "a link stops at the root"),
        *("a folder in place of a file", "odd spellings", "AUFS's links", "the device 0:0 is no whiteout"),
    ],
)
def test_corners(lower, upper, paths, tmp_path):
    layers = [converted(tmp_path, tar_of(*lower))]
    view = View([*layers, converted(tmp_path, tar_of(*upper), layers)])
    assert [path for path, _ in view.walk(view.root)] == paths.split()


@pytest.mark.parametrize(
    "flags", ["--format=gnu", *(f"--format=pax --sparse-version={each}" for each in ("0.0", "0.1", "1.0"))]
)
def test_gnu_tars_sparse_files(flags, tmp_path):
    with (tmp_path / "holes").open("wb") as file:
        for number in range(40):
            file.seek(number * 50_000 + 9000)
            file.write(b"%d" % number)
        file.truncate(3_000_000)
    tar = subprocess.check_output(["tar", "--sparse", *flags.split(), "-cC", tmp_path, "holes"])
    assert len(tar) < 1_000_000
    assert View([converted(tmp_path, tar)]).lookup("/holes").read() == (tmp_path / "holes").read_bytes()
