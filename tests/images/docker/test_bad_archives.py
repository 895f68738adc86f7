"""An archive that is wrong, damaged or hostile gets an error that names the cause, and changes nothing."""

import json
import tarfile

import pytest
from images.docker.archives import (
    Layout,
    blob_path,
    config_of,
    digest_of,
    gzipped,
    hard_link,
    layout_of,
    link,
    member,
    saved_files,
    tar_of,
    tar_of_files,
    write_files,
)
from mayfly_image.budget import Allowance, Budget, LimitError
from mayfly_image.convert import write_layer

GOOD = tar_of(member("etc/good", bytes(range(256)) * 400))
OTHER = tar_of(member("etc/evil", bytes(range(256)) * 400))
TIB = 2**40


def above(*members):
    """An image whose first layer is sound, and must not be left in the store."""
    return layout_of([GOOD, tar_of(*members)])


def with_blob(blob, plain=GOOD):
    """An image whose manifest has the blob's digest, and whose config has that of the plain tar."""
    layout = Layout()
    return layout.listing(latest=layout.add_manifest(config_of([plain]), [blob]))


def changed(files, content, replacement):
    (name,) = (name for name in files if content in files[name])
    return files | {name: files[name].replace(content, replacement)}


def flipped(data):
    return data[:200] + bytes([data[200] ^ 1]) + data[201:]


def header_of(name, size):
    return member(name, size=size)[0].tobuf(tarfile.GNU_FORMAT)


def sparse(size):
    sizes = {"GNU.sparse.size": str(size), "GNU.sparse.numblocks": "1", "GNU.sparse.map": "0,1"}
    return member("holes", b"x", pax_headers=sizes)


def nested_indexes():
    layout = Layout()
    descriptor = layout.add_image([GOOD], architecture="arm64")
    for _ in range(30):
        descriptor = layout.add_index(*[descriptor | {"platform": {}}] * 10)
    return layout.listing(latest=descriptor)


def saved_with_layer(path, *members):
    files = saved_files([GOOD])
    entry = json.loads(files["manifest.json"])[0] | {"Layers": [path]}
    files["manifest.json"] = json.dumps([entry]).encode()
    return tar_of(*(member(*file) for file in files.items()), *members)


def saved_on_arm(*listed):
    """Docker 25 and later add an index, which need not tell what the archive holds."""
    return saved_files([GOOD], architecture="arm64") | {
        "index.json": json.dumps({"manifests": listed}).encode()
    }


ARM_PROGRAM = b"\x7fELF\2\1\1".ljust(18, b"\0") + b"\xb7\0"
SAVED = tar_of_files(saved_files([GOOD]))
CASES = {
    "ARM, in a layout": (layout_of([GOOD], architecture="arm64"), "is for linux/arm64, but Mayfly runs only"),
    "ARM, saved": (saved_files([GOOD], architecture="arm64"), "is for linux/arm64, but Mayfly runs only"),
    "ARM, with an empty index": (saved_on_arm(), "is for linux/arm64"),
    "ARM, with an index of more": (saved_on_arm(Layout().add_image([GOOD])), "is for linux/arm64"),
    "ARM, a root": (tar_of(member("bin/sh", ARM_PROGRAM)), "/bin/sh is for another architecture"),
    "a changed layer": (
        changed(layout_of([GOOD]), gzipped(GOOD), flipped(gzipped(GOOD))),
        "layer 1 of 1: its digest is wrong",
    ),
    "a changed saved layer": (changed(saved_files([GOOD]), GOOD, OTHER), "its diff ID is wrong"),
    "a wrong diff ID": (with_blob(gzipped(OTHER)), "its diff ID is wrong"),
    "a changed config": (changed(layout_of([GOOD]), b"rootfs", b"ROOTFS"), "digest of the config is wrong"),
    "a changed manifest": (changed(layout_of([GOOD]), b"+gzip", b"+zstd"), "digest of a manifest is wrong"),
    "a missing layer": (
        {name: data for name, data in layout_of([GOOD]).items() if data != gzipped(GOOD)},
        "it lacks the file blobs/sha256/",
    ),
    "empty": (b"", "it is empty"),
    "text": (b"FROM scratch\n" * 100, "not a tar archive"),
    "some other tar": (tar_of(member("a"), member("b")), "it is not a `docker save` archive"),
    "cut in a file": (SAVED[:50_000], "it is truncated"),
    "cut between files": (SAVED.rstrip(b"\0")[: SAVED.index(b"manifest.json")], "it is truncated"),
    "cut gzip": (gzipped(SAVED)[:-4], "it is truncated"),
    "a cut root": (tar_of(member("etc/a"), member("etc/b"))[:512], "it is truncated"),
    "a cut blob": (changed(layout_of([GOOD]), gzipped(GOOD), gzipped(GOOD)[:99]), "but its manifest says"),
    "a layer that was cut before it was hashed": (with_blob(GOOD[:9999], GOOD[:9999]), "it is truncated"),
    "a climbing file": (above(member("../../escaped")), "the path ../../escaped climbs out"),
    "a climbing file, later": (above(member("a/../../escaped")), "climbs out"),
    "a climbing hard link": (above(hard_link("a", "../etc/passwd")), "climbs out"),
    "a climbing whiteout": (above(member("etc/.wh...")), "names no file"),
    "a climbing member": (tar_of(member("../escaped"), member("manifest.json", b"[]")), "climbs out"),
    "a climbing layer": (saved_with_layer("../../layer.tar"), "climbs out"),
    "a layer that links out": (saved_with_layer("l", link("l", "/etc/passwd")), "leads out of the archive"),
    "a climbing digest": (
        layout_of([GOOD]) | {"index.json": b'{"manifests": [{"digest": "sha256:../../x"}]}'},
        "is not a SHA-256 or SHA-512 digest",
    ),
    "a hard link to nothing": (above(hard_link("a", "/etc/passwd")), "which does not exist"),
    "a loop of links": (above(link("a", "a"), member("a/b")), "a loop of symbolic links"),
    "a huge file": (with_blob(gzipped(header_of("zeros", 20 << 30) + bytes(2**24))), "more than 16.0 GiB"),
    "a huge member": (gzipped(header_of("zeros", TIB) + bytes(2**24)), "more than 32.0 GiB"),
    "a huge sparse file": (above(sparse(TIB)), "more than 16.0 GiB"),
    "endless zeros": (gzipped(SAVED) + gzipped(bytes(2**24)) * 8, "more than 16 MiB follow the end"),
    "a huge header": (above(member("a", pax_headers={"comment": "x" * 2**21})), "more than 1 MiB"),
    "a deep path": (above(member("a/" * 300 + "b")), "more than 256 folders deep"),
    "a long name": (above(member("n" * 256)), "a name of more than 255 bytes"),
    "huge JSON": (layout_of([GOOD]) | {"index.json": b" " * 2**24}, "over the limit of 8 MiB"),
    "deep JSON": (layout_of([GOOD]) | {"index.json": b"[" * 10**6}, "nested too deeply"),
    "indexes that multiply": (nested_indexes(), "more than 64 documents"),
    "too many layers": (layout_of([tar_of()] * 257), "257 layers, over the limit of 256"),
    "a NUL in a variable": (layout_of([GOOD], {"Env": ["a=\0"]}), "holds a NUL"),
    "a terminal's escape": (above(member("../\x1b[2J")), "../\\x1b[2J climbs out"),
}


@pytest.mark.parametrize("case", CASES)
def test_refused_and_nothing_changes(site, load, tmp_path, case):
    content, cause = CASES[case]
    load("made", layout_of([tar_of(member("old"))]))
    before = site.store_state()
    error = load("made", content, status=1).splitlines()[-1]
    assert error.startswith("mayfly image: cannot import ")
    assert cause in error
    assert site.store_state() == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["context", "home"]


def test_damage_is_found_in_a_layer_that_the_store_has_already(load):
    load("made", layout_of([GOOD]))
    assert "its digest is wrong" in load("again", CASES["a changed layer"][0], status=1)
    assert "its diff ID is wrong" in load("again", CASES["a changed saved layer"][0], status=1)


def test_a_layouts_link_does_not_lead_out_of_it(site, tmp_path):
    layout = write_files(tmp_path / "layout", layout_of([GOOD]))
    blob = layout / blob_path(digest_of(gzipped(GOOD)))
    blob.symlink_to(blob.rename(tmp_path / "outside"))
    assert "leads out of the folder" in site.mayfly("image", "import", "made", layout, status=1)


def test_a_layers_link_does_not_lead_to_the_host(load, tmp_path):
    load("made", above(link("way", str(tmp_path)), member("way/planted")))
    assert not (tmp_path / "planted").exists()


@pytest.mark.parametrize("limit", ["tar_bytes", "layer_bytes", "entries", "text_bytes", "steps"])
def test_many_small_things_meet_each_limit(tmp_path, limit):
    """The real limits would take a minute to reach."""
    tar = tar_of(*(member(f"{number}/file", b"x") for number in range(3000)))
    budget = Budget(**{limit: Allowance(20_000 if limit.endswith("bytes") else 2000, "too much")})
    with (tmp_path / "layer").open("wb") as file, pytest.raises(LimitError, match="too much"):
        write_layer(file, [tar], [], budget)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["import", "made", "/absent"], "/absent: No such file"),
        (["import", "python", "/absent"], "shipped with Mayfly"),
        (["import", "../up", "/absent"], "cannot name an image"),
        (["pull", "127.0.0.1:1/UPPER"], "is not a reference"),
        (["pull", "127.0.0.1:1/a", "--name", "python"], "shipped with Mayfly"),
    ],
)
def test_bad_arguments(site, arguments, cause):
    assert cause in site.mayfly("image", *arguments, status=1)
