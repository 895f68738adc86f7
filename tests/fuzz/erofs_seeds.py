"""erofs_seeds.py FOLDER: writes inputs for erofs.c, each a layer by mkfs.erofs under one of our own."""

import contextlib
import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from mayfly_image.budget import Budget
from mayfly_image.convert import write_layer

MKFS = shutil.which("mkfs.erofs", path=os.environ["PATH"] + ":/usr/sbin:/sbin")


def lower_layer(scratch, *flags):
    tree = scratch / "tree"
    files = {"merged/deleted": b"x", "merged/kept": b"y" * 5000, "opaque/hidden": b"", "file": b"z" * 100}
    for name, content in (files | {f"many/{number:0230}": b"" for number in range(20)}).items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_bytes(content)
        with contextlib.suppress(OSError):  # Where files can have attributes, this one is shared.
            os.setxattr(tree / name, "user.same", b"value")
    (tree / "link").symlink_to("file")
    subprocess.run([MKFS, "--quiet", "-T1000", "--all-root", *flags, scratch / "lower", tree], check=True)
    shutil.rmtree(tree)
    return (scratch / "lower").read_bytes()


def upper_layer(scratch):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name in ("merged/.wh.deleted", "merged/added", "opaque/.wh..wh..opq", "file/below", "many/one"):
            member = tarfile.TarInfo(name)
            member.pax_headers = {"SCHILY.xattr.user.own": "value"}
            tar.addfile(member)
    with (scratch / "upper").open("w+b") as file:
        write_layer(file, [archive.getvalue()], [], Budget())
    return (scratch / "upper").read_bytes()


folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
with tempfile.TemporaryDirectory() as scratch:
    for form in ("force-inode-compact", "force-inode-extended", "noinline_data"):
        layers = [lower_layer(Path(scratch), f"-E{form}"), upper_layer(Path(scratch))]
        size = max(map(len, layers))
        (folder / form).write_bytes(b"".join(layer.ljust(size, b"\0") for layer in layers))
folder.touch()
