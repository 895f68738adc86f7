"""Puts the user's own files into a layer: --add and --ca."""

import functools
import hashlib
import os
import re
import ssl
import stat
from pathlib import Path, PurePosixPath

from .dockerfile.context import Stamp, unchanged_chunks
from .dockerfile.draft import Draft
from .dockerfile.nodes import Node, find, follow, new_file, new_folder, resolve, split
from .dockerfile.owners import find_owner
from .paths import Names, check_size, joined
from .report import ImageError
from .status import Status
from .store import Store
from .view import View, text_of

# The list of trusted authorities in Debian and Alpine, in Fedora, in SUSE, and for OpenSSL's own default.
CERTIFICATE_LISTS = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
# What the distributions make those lists from, whenever their package of authorities is upgraded.
CERTIFICATE_FOLDERS = ("/usr/local/share/ca-certificates", "/etc/pki/ca-trust/source/anchors")
# requests, httpx, pip and Node trust their own copy of the authorities unless these say otherwise.
CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
SHARED_FOLDERS = ((b"tmp",), (b"var", b"tmp"))
HOME = (b"home", b"user")


def parse_addition(text: str) -> tuple[Path, Names]:
    """Return the two paths in HOST:GUEST."""
    host_text, colon, guest_text = text.rpartition(":/")
    host, guest = Path(host_text), PurePosixPath(guest_text.lstrip("/"))
    if not colon or not host_text or ".." in guest.parts:
        raise ImageError(f"--add {text}: expected HOST:GUEST, where GUEST is an absolute path without '..'")
    if not host.exists():
        raise ImageError(f"--add {text}: {host} does not exist")
    if not host.is_dir() and text.endswith("/"):
        guest /= host.name
    return host.resolve(), split(str(guest))


def host_file(path: Path) -> Node:
    """Return a regular file of the host's as one of root's that everyone can read."""
    path = path.resolve()
    found = path.stat()
    if not stat.S_ISREG(found.st_mode):
        raise ImageError(f"cannot add {path}: it is not a file, a folder or a symbolic link")
    mode = stat.S_IFREG | (0o755 if found.st_mode & 0o111 else 0o644)
    status = Status(mode, modified_ns=found.st_mtime_ns, size=found.st_size)
    return Node(status, chunks=functools.partial(unchanged_chunks, bytes(path), Stamp.of(found)))


class Additions:
    """Changes to an image. `modules` has the guest's path of each Python file that was added."""

    def __init__(self, store: Store, draft: Draft, user: str) -> None:
        self.store, self.draft, self.user = store, draft, user
        self.own_folder = store.own_folder.resolve()
        self.modules: list[str] = []

    def make_folders(self, path: Names) -> Names:
        """Do as `Draft.make_folders`, but make those that the kernel provides as the kernel would."""
        names = resolve(self.draft.root, path)
        if names[:1] in ((b"dev",), (b"proc",), (b"sys",)):
            raise ImageError(f"cannot add to {joined(path)}: the guest's kernel owns {joined(names[:1])}")
        for folder in (*SHARED_FOLDERS, HOME):
            if names[: len(folder)] == folder and not find(self.draft.root, folder):
                self.draft.make_folders(folder[:-1])
                owner = find_owner(self.draft.root, self.user) if folder == HOME and self.user else (0, 0)
                self.draft.put(folder, new_folder(0o755 if folder == HOME else 0o1777, owner))
        return self.draft.make_folders(names)

    def add(self, source: Path, guest: Names) -> None:
        """Copy a file, a link or a whole folder. The image's links to folders are followed."""
        check_size(guest)
        if source.is_dir() and not source.is_symlink():
            if source != self.own_folder:  # which holds the layer that is being written
                folder = self.make_folders(guest)
                for child in sorted(source.iterdir()):
                    self.add(child, (*folder, os.fsencode(child.name)))
            return
        names = (*self.make_folders(guest[:-1]), *guest[-1:])
        old = find(self.draft.root, names) if source.is_symlink() else follow(self.draft.root, names)
        if old and old.is_folder:
            raise ImageError(
                f"cannot add {source}: {joined(guest)} is a folder; end the path with '/' to add into it"
            )
        if source.is_symlink():
            self.draft.put(names, Node(Status(stat.S_IFLNK | 0o777, target=os.readlink(bytes(source)))))
        else:
            self.draft.put(names, host_file(source))
        if old:
            self.remove_bytecode(names)
        if names[-1].endswith(b".py"):
            self.modules.append(text_of(b"/" + b"/".join(names)))

    def remove_bytecode(self, module: Names) -> None:
        """Remove a replaced module's bytecode, which Python might run without a look at the source."""
        folder = (*module[:-1], b"__pycache__")
        cache = find(self.draft.root, folder)
        for name in list(cache.children) if cache and module[-1].endswith(b".py") else ():
            if name.startswith(module[-1].removesuffix(b"py")):
                self.draft.remove((*folder, name))

    def trust(self, certificates: str, environment: dict[str, str]) -> None:
        """Add authorities to each of the image's lists, and set the variables that are not set."""
        root = self.draft.root
        named = [environment[name] for name in CERTIFICATE_VARIABLES if name in environment]
        lists = {
            resolve(root, split(path)): text_of(b"".join(node.chunks()))
            for path in [*named, *CERTIFICATE_LISTS]
            if (node := follow(root, split(path))) and 0 < node.status.size < 2**24
        }
        usual = [path for path in CERTIFICATE_LISTS if resolve(root, split(path)) in lists]
        if not usual:
            # The variables would hide the lists that packages bring, so this one must be complete.
            usual = [CERTIFICATE_LISTS[0]]
            ours = View(self.store.load("python").layers).read_text(usual[0]) or ""
            lists[resolve(root, split(usual[0]))] = ours
        for names, text in lists.items():
            self.make_folders(names[:-1])
            self.draft.put(names, new_file(f"{text}\n{certificates}", 0o644))
        for folder in (resolve(root, split(path)) for path in CERTIFICATE_FOLDERS):
            if (node := find(root, folder)) and node.is_folder:
                name = f"mayfly-{hashlib.sha256(certificates.encode()).hexdigest()[:16]}.crt"
                self.draft.put((*folder, name.encode()), new_file(certificates, 0o644))
        for name in CERTIFICATE_VARIABLES:
            environment.setdefault(name, usual[0])


def read_certificates(path: Path) -> str:
    """Return the certificates in a PEM file, and nothing else of it: it may hold a private key too."""
    pattern = r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----"
    text = "".join(f"{found}\n" for found in re.findall(pattern, path.read_text("ascii", errors="ignore")))
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, ValueError):
        raise ImageError(f"--ca {path}: the file holds no sound certificate in PEM form") from None
    return text
