"""Docker's references to images, such as `debian:12` or `localhost:5000/team/tool@sha256:...`."""

import ipaddress
import re
from dataclasses import dataclass

DEFAULT_REGISTRY = "docker.io"
LABEL = r"[A-Za-z0-9](?:[A-Za-z0-9-]*[A-Za-z0-9])?"
REGISTRY = re.compile(rf"(?P<host>{LABEL}(?:\.{LABEL})*|\[[0-9A-Fa-f:]+\])(?::[0-9]+)?")
PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
DIGEST = r"sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}"
REST = re.compile(rf"({PART}(?:/{PART})*)(?::(\w[\w.-]{{0,127}}))?(?:@({DIGEST}))?", re.ASCII)
REFERENCE_BYTES_MAX = 600


@dataclass(frozen=True)
class Reference:
    """A reference with Docker's defaults filled in. It has a tag or a digest, which outranks a tag."""

    registry: str
    repository: str
    tag: str = ""
    digest: str = ""

    def __str__(self) -> str:
        return f"{self.registry}/{self.repository}" + (f"@{self.digest}" if self.digest else f":{self.tag}")

    @property
    def is_on_loopback(self) -> bool:
        """Whether the registry is on this machine, where Docker asks for no TLS."""
        host = re.sub(r":[0-9]+$", "", self.registry).strip("[]")
        try:
            return host == "localhost" or ipaddress.ip_address(host).is_loopback
        except ValueError:
            return False


def parse_reference(text: str) -> Reference | None:
    """Return what a text refers to, or None if Docker would not take it."""
    if len(text) > REFERENCE_BYTES_MAX:
        return None
    registry, slash, rest = text.partition("/")
    if not slash or not (re.search(r"[.:A-Z]", registry) or registry == "localhost"):
        registry, rest = DEFAULT_REGISTRY, text
    found = REST.fullmatch(rest)
    if not found or not REGISTRY.fullmatch(registry):
        return None
    repository, tag, digest = found.groups("")
    if registry == "index.docker.io":
        registry = DEFAULT_REGISTRY
    if registry == DEFAULT_REGISTRY and "/" not in repository:
        repository = f"library/{repository}"
    return Reference(registry, repository, "" if digest else tag or "latest", digest)


def mean_the_same(one: str, other: str) -> bool:
    """Return whether two texts are equal, or are two spellings of one reference."""
    return one == other or (parse_reference(one) or one) == parse_reference(other)
