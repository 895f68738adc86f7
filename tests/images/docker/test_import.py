"""`mayfly image import` takes each kind of archive, from each program that writes one."""

import bz2
import json
import lzma
import os
import subprocess

import pytest
from images.docker.archives import (
    BUSYBOX,
    Layout,
    config_of,
    folder,
    gzipped,
    layout_of,
    link,
    member,
    saved_files,
    shell_layer,
    tar_of,
    tar_of_files,
    write_files,
)

LAYERS = [
    shell_layer(),
    tar_of(member("d/old"), member("gone"), member("etc/passwd", b"app:x:500:600::/srv:/bin/sh\n")),
    tar_of(member("d/.wh..wh..opq"), member("d/new", b"new\n", uid=500, mode=0o4600), member(".wh.gone")),
]
SETTINGS = {
    "Env": ["PATH=/bin", "WORD=two\nlines \\ é"],
    "User": "app",
    "WorkingDir": "/d",
    "Entrypoint": ["sh", "-c"],
    "Cmd": ['echo "$WORD"; echo $PWD $HOME $(id -u):$(id -g) * $(stat -c %a new); cat new; ! test -e /gone'],
}
PRINTED = "two\nlines \\ é\n/d /srv 500:600 new 4600\nnew\n"


def zstd(data):
    return subprocess.check_output(["zstd", "-c"], input=data)


def with_blobs(compress, suffix):
    layout = Layout()
    manifest = layout.add_manifest(config_of(LAYERS, SETTINGS), map(compress, LAYERS), suffix)
    return layout.listing(latest=manifest)


def as_docker_25_saves():
    """That is a layout of plain tars which also has a manifest.json."""
    files = with_blobs(bytes, "")
    config, *layers = (name for name in list(files)[1:5])
    return tar_of_files(
        files | {"manifest.json": json.dumps([{"Config": config, "Layers": layers}]).encode()}
    )


SOURCES = {
    "docker save": lambda: tar_of_files(saved_files(LAYERS, SETTINGS)),
    "docker save, unpacked": lambda: saved_files(LAYERS, SETTINGS),
    "docker save | gzip": lambda: gzipped(tar_of_files(saved_files(LAYERS, SETTINGS))),
    "docker save | zstd": lambda: zstd(tar_of_files(saved_files(LAYERS, SETTINGS))),
    "docker save | xz": lambda: lzma.compress(tar_of_files(saved_files(LAYERS, SETTINGS)), preset=0),
    "docker save | bzip2": lambda: bz2.compress(tar_of_files(saved_files(LAYERS, SETTINGS))),
    "Docker 25's save": as_docker_25_saves,
    "an OCI archive": lambda: tar_of_files(layout_of(LAYERS, SETTINGS)),
    "a layout": lambda: layout_of(LAYERS, SETTINGS),
    "a layout of zstd": lambda: with_blobs(zstd, "+zstd"),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_each_kind_of_source(site, load, kind):
    log = load("made", SOURCES[kind]())
    assert "Converting layer 3 of 3" in log
    assert site.mayfly("exec", "--image", "made") == PRINTED


def test_an_archive_from_a_pipe(site, tmp_path):
    (tmp_path / "saved").write_bytes(SOURCES["docker save"]())
    with subprocess.Popen(["cat", tmp_path / "saved"], stdout=subprocess.PIPE) as cat:
        site.mayfly("image", "import", "made", "-", stdin=cat.stdout)
    assert site.mayfly("exec", "--image", "made") == PRINTED


@pytest.mark.parametrize("form", ["docker-archive", "oci-archive", "oci", "oci --dest-compress-format=zstd"])
def test_what_skopeo_writes(site, tmp_path, form):
    transport, *flags = form.split()
    (tmp_path / "saved").write_bytes(SOURCES["docker save"]())
    copy = ["skopeo", "--insecure-policy", "copy", "--quiet", *flags, "docker-archive:saved"]
    subprocess.run([*copy, f"{transport}:written:tool:1"], cwd=tmp_path, check=True)
    site.mayfly("image", "import", "made", tmp_path / "written")
    assert site.mayfly("exec", "--image", "made") == PRINTED


@pytest.mark.skipif(os.geteuid() != 0, reason="buildah needs root, or subordinate user IDs")
def test_what_buildah_builds(site, tmp_path):
    text = """FROM scratch
        COPY busybox /bin/
        SHELL ["/bin/busybox", "sh", "-c"]
        RUN busybox --install /bin && mkdir -p /t/d/deep /t/again && touch /t/d/deep/a /t/again/old /t/b /t/c
        RUN cd /t && rm -r d again b && mkdir again && ln c hard && chown 7:8 c && chmod 4751 c && ln -s c s
        WORKDIR /t
        CMD stat -c '%n %a %u:%g %h' $(find . -type f -o -type l | sort); echo *
        """
    site.write({"busybox": (BUSYBOX.read_bytes(), 0o755), "Dockerfile": text})
    buildah = ["buildah", "--root", tmp_path / "root", "--runroot", tmp_path / "run", "--storage-driver=vfs"]
    build = ["bud", "--quiet", "--layers", "--format=docker", "--isolation=chroot", "--pull-never"]
    subprocess.run([*buildah, *build, "-t", "localhost/built", site.context], check=True)
    for transport in ("docker-archive", "oci-archive", "oci"):
        push = ["push", "--quiet", "localhost/built", f"{transport}:{tmp_path / transport}"]
        subprocess.run([*buildah, *push], check=True)
        site.mayfly("image", "import", transport, tmp_path / transport)
        assert site.mayfly("exec", "--image", transport).splitlines() == [
            *("./c 4751 7:8 2", "./hard 4751 7:8 2", "./s 777 0:0 1", "again c hard s")
        ]
    assert site.stored_layers() == set(site.layers("oci"))


def test_a_root_file_system_of_debian(site, with_debian):
    with_debian(site.home)
    script = "cat /etc/debian_version; stat -c '%a %U:%G' /usr/bin/passwd /etc/shadow; perl -e 'print 6 * 7'"
    version, *rest = site.shell(script, "debian")
    assert version.startswith("12.")
    assert rest == ["4755 root:root", "640 root:shadow", "42"]


def test_extended_attributes_and_fine_times_are_kept(site, load):
    headers = {"SCHILY.xattr.user.colour": "red", "mtime": "1234567890.123456789"}
    load("carrier", layout_of([tar_of(member("file", pax_headers=headers))]))
    site.build("FROM python\nCOPY --from=carrier /file /")
    code = "import os; print(os.getxattr('/file', 'user.colour'), os.stat('/file').st_mtime_ns)"
    assert site.mayfly("run", "--image", "made", "-c", code) == "b'red' 1234567890123456789\n"


def test_a_volume_is_a_folder(site, load):
    layers = [shell_layer(), tar_of(folder("kept", uid=5, mode=0o700), link("way", "kept"))]
    load("made", layout_of(layers, {"Volumes": {"/kept": {}, "/way/new/deep": {}}}))
    assert site.shell("stat -c '%a %u' /kept /kept/new/deep") == ["700 5", "755 0"]


def test_this_machines_image_is_found_among_platforms_and_attestations(site, load):
    layout = Layout()
    images = [layout.add_image([tar_of(member("other"))], architecture=name) for name in ("arm64", "unknown")]
    images[1]["platform"]["os"] = "unknown"
    load("made", layout.listing(latest=layout.add_index(*images, layout.add_image(LAYERS, SETTINGS))))
    assert site.mayfly("exec", "--image", "made") == PRINTED


def test_one_of_several_images_is_chosen(site, load):
    layout = Layout()
    images = {name: layout.add_image(LAYERS[:1], {"Cmd": ["echo", name]}) for name in ("one", "two")}
    files = layout.listing(**images)
    assert "choose one with --select: one, two" in load("made", files, status=1)
    assert "no image called three, only one, two" in load("made", files, "--select", "three", status=1)
    load("made", files, "--select", "two")
    load("one", files)
    assert [site.mayfly("exec", "--image", name) for name in ("made", "one")] == ["two\n", "one\n"]


def test_images_on_one_base_store_and_convert_it_once(site, load):
    for number, write in enumerate([layout_of, saved_files, layout_of]):
        log = load(f"image{number}", write([*LAYERS, tar_of(member("own", b"%d" % number))]))
        assert log.count("Converting layer") == (1 if number else 4)
    assert len(site.stored_layers()) == len(LAYERS) + 3
    assert [site.shell("cat /own", f"image{number}") for number in range(3)] == [["0"], ["1"], ["2"]]
    rows = [row for row in site.rows() if row["origin"] == "imported"]
    assert [row["name"] for row in rows] == ["image0", "image1", "image2"]
    assert all(row["own_bytes"] < 20_000 < BUSYBOX.stat().st_size < row["size_bytes"] for row in rows)


def test_a_damaged_layer_is_made_again_by_the_next_import(site, load):
    load("made", layout_of(LAYERS, SETTINGS))
    (site.home / f"images/layers/{site.layers()[1]}.erofs").write_bytes(b"damage")
    load("made", layout_of(LAYERS, SETTINGS))
    assert site.mayfly("exec", "--image", "made") == PRINTED


def test_imports_at_the_same_time(site, tmp_path):
    layout = write_files(tmp_path / "layout", layout_of(LAYERS, SETTINGS))
    for process in [site.start("image", "import", f"image{number % 2}", layout) for number in range(4)]:
        log = process.communicate()[1]
        assert process.returncode == 0, log
    assert site.stored_layers() == set(site.layers("image0")) == set(site.layers("image1"))
    assert site.mayfly("exec", "--image", "image1") == PRINTED
