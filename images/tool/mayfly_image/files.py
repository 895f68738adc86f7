"""Puts the user's own files into a root tree: --add and --ca."""

import os
import re
import shutil
import ssl
from pathlib import Path, PurePosixPath

from .report import ImageError

CERTIFICATES = "etc/ssl/certs/ca-certificates.crt"
# Every user may write in these. A folder has the mode that its uppermost layer gives it.
SHARED_FOLDERS = ("workspace", "mnt/data")
# requests and httpx trust their own copy of the authorities unless these say otherwise.
CERTIFICATE_VARIABLES = {"SSL_CERT_FILE": f"/{CERTIFICATES}", "REQUESTS_CA_BUNDLE": f"/{CERTIFICATES}"}


def parse_addition(text: str) -> tuple[Path, PurePosixPath]:
    """Return the two paths in HOST:GUEST; the guest's is relative to the root."""
    host_text, colon, guest_text = text.rpartition(":/")
    host, guest = Path(host_text), PurePosixPath(guest_text.lstrip("/"))
    if not colon or not host_text or ".." in guest.parts:
        raise ImageError(f"--add {text}: expected HOST:GUEST, where GUEST is an absolute path without '..'")
    if not host.exists():
        raise ImageError(f"--add {text}: {host} does not exist")
    if not host.is_dir() and text.endswith("/"):
        guest /= host.name
    if guest.parts[:1] in (("dev",), ("proc",)):
        raise ImageError(f"--add {text}: the guest's kernel owns /{guest.parts[0]}")
    return host.resolve(), guest


def add_path(source: Path, guest: PurePosixPath, tree: Path) -> None:
    """Copy a file, a link or a whole folder, readable by every user of the guest."""
    if guest.parts[:1] == ("bin",):
        # /bin is a link, which a folder of that name in an upper layer would hide.
        guest = "usr" / guest
    target = tree / guest
    if any((tree / above).is_symlink() for above in guest.parents):
        raise ImageError(f"cannot add /{guest}: it lies under a symbolic link that was added before it")
    if target.is_symlink() or target.is_file():
        target.unlink()
    target.parent.mkdir(parents=True, exist_ok=True)

    if source.is_symlink():
        target.symlink_to(os.readlink(source))
    elif source.is_dir():
        if source == tree.resolve().parent:
            return  # The folder that is being added holds this build's own scratch folder.
        target.mkdir(exist_ok=True)
        for child in source.iterdir():
            add_path(child, guest / child.name, tree)
    elif not source.is_file():
        raise ImageError(f"cannot add {source}: it is not a file, a folder or a symbolic link")
    elif target.is_dir():
        raise ImageError(f"cannot add {source}: /{guest} is a folder; end the path with '/' to add into it")
    else:
        shutil.copyfile(source, target)
        target.chmod(0o755 if source.stat().st_mode & 0o111 else 0o644)


def share_folders(tree: Path) -> None:
    """Keep the shared folders writable, where files were added to them."""
    for folder in (tree.resolve() / name for name in SHARED_FOLDERS):
        if folder.is_dir() and folder.resolve() == folder:
            folder.chmod(0o1777)


def read_certificates(path: Path) -> str:
    """Return the certificates in a PEM file, and nothing else of it: it may hold a private key too."""
    pattern = r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----"
    text = "".join(f"{found}\n" for found in re.findall(pattern, path.read_text("ascii", errors="ignore")))
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, ValueError):
        raise ImageError(f"--ca {path}: the file holds no sound certificate in PEM form") from None
    return text


def add_certificates(text: str, lower_trees: list[Path], tree: Path) -> None:
    """Write the list of authorities that the lower trees trust, with more at its end."""
    lists = (lower / CERTIFICATES for lower in reversed(lower_trees))
    trusted = next(path for path in lists if path.is_file() and not path.is_symlink()).read_bytes()
    (tree / CERTIFICATES).parent.mkdir(parents=True, exist_ok=True)
    (tree / CERTIFICATES).write_bytes(trusted + text.encode())
