"""The steps that change an image's files, with their variables replaced and their paths made absolute."""

from dataclasses import dataclass

from .stages import Origin
from .syntax import Document, Instruction


@dataclass(frozen=True)
class MakeFolder:
    """WORKDIR, which makes its folder if there is none."""

    instruction: Instruction
    path: str
    owner: str


@dataclass(frozen=True)
class MakeVolumes:
    """VOLUME. Its folders are made after all other steps, which in Docker do not see them either."""

    instruction: Instruction
    paths: list[str]


@dataclass(frozen=True)
class Copy:
    """COPY or ADD. No origin means the context. A destination that ends in a slash is a folder."""

    instruction: Instruction
    origin: Origin | None
    sources: list[str]
    documents: list[Document]
    destination: str
    owner: str
    mode: str
    exclusions: list[str]
    keeps_parents: bool
    unpacks: bool


@dataclass(frozen=True)
class Mount:
    """Files that one RUN step sees at `target`, and that stay out of its layer.

    A `bind` shows `source` of the origin, or of the context. A `cache` keeps its files between steps and
    builds. A `tmpfs` starts empty. A `script` is the step's own here-document.
    """

    kind: str
    target: str
    origin: Origin | None = None
    source: str = "/"
    cache_name: str = ""
    script: str = ""
    mode: int = 0o755
    user_id: int = 0
    group_id: int = 0
    is_read_only: bool = False

    @property
    def shows_source(self) -> bool:
        """Whether it has files of its origin, as a cache with a `from` does at first."""
        return self.kind == "bind" or self.origin is not None


@dataclass(frozen=True)
class Run:
    """RUN. `proxies` are variables too, but a change to them does not run the step again."""

    instruction: Instruction
    command: list[str]
    environment: dict[str, str]
    proxies: dict[str, str]
    user: str
    workdir: str
    mounts: list[Mount]
    has_network: bool


Step = MakeFolder | MakeVolumes | Copy | Run
