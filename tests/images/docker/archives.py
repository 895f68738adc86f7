"""Writes layers and images for the tests, with Python's tarfile and by the OCI specification."""

import gzip
import hashlib
import io
import json
import tarfile
from pathlib import Path

BUSYBOX = Path("/bin/busybox")
INDEX_TYPE = "application/vnd.oci.image.index.v1+json"
MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json"
CONFIG_TYPE = "application/vnd.oci.image.config.v1+json"
LAYER_TYPE = "application/vnd.oci.image.layer.v1.tar"


def member(name, content=b"", **fields):
    """Returns a header and its content. The fields are those of TarInfo."""
    header = tarfile.TarInfo(name)
    header.size = len(content)
    for field, value in fields.items():
        setattr(header, field, value)
    return header, content


def folder(name, **fields):
    return member(name, **{"type": tarfile.DIRTYPE, "mode": 0o755} | fields)


def link(name, target, **fields):
    return member(name, type=tarfile.SYMTYPE, linkname=target, **fields)


def hard_link(name, target, **fields):
    return member(name, type=tarfile.LNKTYPE, linkname=target, **fields)


def tar_of(*members, form=tarfile.PAX_FORMAT):
    result = io.BytesIO()
    with tarfile.open(fileobj=result, mode="w", format=form) as tar:
        for header, content in members:
            tar.addfile(header, io.BytesIO(content))
    return result.getvalue()


def tar_of_files(files):
    return tar_of(*(member(name, content) for name, content in files.items()))


def shell_layer():
    """A layer with no C library: just a static BusyBox."""
    commands = [link(f"bin/{name}", "busybox") for name in ("sh", "cat", "echo", "ls", "id", "stat", "tar")]
    return tar_of(member("bin/busybox", BUSYBOX.read_bytes(), mode=0o755), *commands)


def gzipped(data):
    return gzip.compress(data, compresslevel=1, mtime=0)


def digest_of(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def blob_path(digest):
    return f"blobs/{digest.replace(':', '/')}"


def config_of(layers, settings=None, architecture="amd64"):
    root = {"type": "layers", "diff_ids": [digest_of(layer) for layer in layers]}
    return {"architecture": architecture, "os": "linux", "config": settings or {}, "rootfs": root}


class Layout:
    """The files of an OCI layout. Each `add` returns a descriptor."""

    def __init__(self):
        self.files = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}

    def add(self, media_type, content):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.files[blob_path(digest_of(data))] = data
        return {"mediaType": media_type, "digest": digest_of(data), "size": len(data)}

    def add_manifest(self, config, blobs, suffix="+gzip"):
        manifest = {"schemaVersion": 2, "mediaType": MANIFEST_TYPE, "config": self.add(CONFIG_TYPE, config)}
        layers = [self.add(LAYER_TYPE + suffix, blob) for blob in blobs]
        return self.add(MANIFEST_TYPE, manifest | {"layers": layers})

    def add_image(self, layers, settings=None, architecture="amd64"):
        descriptor = self.add_manifest(config_of(layers, settings, architecture), map(gzipped, layers))
        return descriptor | {"platform": {"os": "linux", "architecture": architecture}}

    def add_index(self, *descriptors):
        return self.add(INDEX_TYPE, {"schemaVersion": 2, "mediaType": INDEX_TYPE, "manifests": descriptors})

    def listing(self, **tagged):
        """Returns all the files, with an index.json that gives each descriptor its tag."""
        key = "org.opencontainers.image.ref.name"
        manifests = [descriptor | {"annotations": {key: tag}} for tag, descriptor in tagged.items()]
        return self.files | {"index.json": json.dumps({"schemaVersion": 2, "manifests": manifests}).encode()}


def layout_of(layers, settings=None, architecture="amd64"):
    """Returns the files of a layout that holds one image."""
    layout = Layout()
    return layout.listing(latest=layout.add_image(layers, settings, architecture))


def saved_files(layers, settings=None, architecture="amd64"):
    """Returns the files of a `docker save` archive from before Docker 25, which names no layer by digest."""
    config = json.dumps(config_of(layers, settings, architecture)).encode()
    config_name = f"{hashlib.sha256(config).hexdigest()}.json"
    tars = {f"{number:064x}/layer.tar": layer for number, layer in enumerate(layers)}
    entry = {"Config": config_name, "RepoTags": ["saved:1"], "Layers": list(tars)}
    return {config_name: config, **tars, "manifest.json": json.dumps([entry]).encode()}


def write_files(path, files):
    """Writes files into a folder, and returns it."""
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)
    return path
