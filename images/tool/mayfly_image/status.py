"""What a tar archive and a layer both say of a file, apart from its name and its bytes."""

import stat
from dataclasses import dataclass, field

NS_PER_S = 10**9


@dataclass(slots=True)
class Status:
    """The mode includes the file's type. Only a regular file has a size, and only a link a target."""

    mode: int
    user_id: int = 0
    group_id: int = 0
    modified_ns: int = 0
    size: int = 0
    major: int = 0
    minor: int = 0
    target: bytes = b""
    attributes: dict[bytes, bytes] = field(default_factory=dict)

    @property
    def is_folder(self) -> bool:
        """Whether this is a folder."""
        return stat.S_ISDIR(self.mode)

    @property
    def is_link(self) -> bool:
        """Whether this is a symbolic link."""
        return stat.S_ISLNK(self.mode)

    @property
    def is_whiteout(self) -> bool:
        """Whether this, in a layer, stands for the deletion of a lower layer's file."""
        return stat.S_ISCHR(self.mode) and not self.major and not self.minor

    @property
    def attributes_bytes(self) -> int:
        """The room that the extended attributes take in a layer, at most."""
        return sum(len(name) + len(value) + 4 for name, value in self.attributes.items())
