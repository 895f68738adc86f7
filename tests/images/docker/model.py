"""Random layers, and a simple model of what they add up to.

The model is one table of paths, in which the names of a hard link share an item. A layer first deletes what
its whiteouts name, and then applies its other entries in order.
"""

import dataclasses
import io
import random
import stat
import tarfile

from images.docker.archives import member, tar_of

NAMES = ["a", "b", "c", "d e", "é", "-", "+x", "n" * 120]
TAR_TYPES = {
    stat.S_IFREG: tarfile.REGTYPE,
    stat.S_IFDIR: tarfile.DIRTYPE,
    stat.S_IFLNK: tarfile.SYMTYPE,
    stat.S_IFIFO: tarfile.FIFOTYPE,
}


@dataclasses.dataclass(eq=False)
class Item:
    """The data is a file's content, or a link's target."""

    kind: int
    permissions: int = 0o755
    user_id: int = 0
    group_id: int = 0
    time: int = 0
    data: bytes = b""

    def member(self, path, hard_link=None):
        fields = {"mode": self.permissions, "uid": self.user_id, "gid": self.group_id, "mtime": self.time}
        if hard_link:
            return member("/".join(path), type=tarfile.LNKTYPE, linkname="/".join(hard_link), **fields)
        content, target = (b"", self.data) if self.kind == stat.S_IFLNK else (self.data, b"")
        return member("/".join(path), content, type=TAR_TYPES[self.kind], linkname=target.decode(), **fields)


def summary(items):
    """Returns each path's facts, with the first of its names, in a form that can be compared."""
    first_names = {}
    return {
        path: (*dataclasses.astuple(item), first_names.setdefault(item, path))
        for path, item in sorted(items.items())
    }


def items_in_view(view):
    items, by_identity = {}, {}
    for path, file in view.walk(view.root):
        status = file.status
        facts = stat.S_IFMT(status.mode), stat.S_IMODE(status.mode), status.user_id, status.group_id
        item = Item(*facts, status.modified_ns // 10**9, status.target or file.read())
        items[tuple(path.split("/"))] = by_identity.setdefault(file.identity, item)
    return items


def items_in_tar(data):
    items, kinds = {}, {tar_type: kind for kind, tar_type in TAR_TYPES.items()}
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        for each in tar:
            path = tuple(each.name.split("/"))
            if each.islnk():
                items[path] = items[tuple(each.linkname.split("/"))]
            else:
                data = tar.extractfile(each).read() if each.isreg() else each.linkname.encode()
                items[path] = Item(kinds[each.type], each.mode & 0o7777, each.uid, each.gid, each.mtime, data)
    return items


class Model:
    """`items` has all that the layers so far put under the folder `top`."""

    def __init__(self, seed, top=()):
        self.random, self.top, self.items = random.Random(seed), top, {}

    def paths_of(self, *kinds):
        return [path for path, item in self.items.items() if item.kind in kinds]

    def some_folder(self):
        return self.random.choice([self.top, *self.paths_of(stat.S_IFDIR)])

    def delete(self, path, *, itself=True):
        for other in [other for other in self.items if other[: len(path)] == path]:
            if itself or other != path:
                del self.items[other]

    def new_whiteout(self):
        folder, name = self.some_folder(), self.random.choice(NAMES)
        if self.random.random() < (0.02 if folder == self.top else 0.1 * len(folder)):
            self.delete(folder, itself=False)
            return member("/".join((*folder, ".wh..wh..opq")))
        self.delete((*folder, name))
        return member("/".join((*folder, f".wh.{name}")))

    def new_item(self):
        choose = self.random.choice
        kind = choose([stat.S_IFREG] * 4 + [stat.S_IFDIR] * 4 + [stat.S_IFLNK] * 2 + [stat.S_IFIFO])
        owner = choose([(0, 0), (1000, 100), (70000, 2000000)])
        item = Item(kind, choose([0o644, 0o755, 0o4711, 0o2750, 0o1777, 0]), *owner, choose(range(2**31)))
        if kind == stat.S_IFLNK:
            item.permissions, item.data = 0o777, f"/{'/'.join(self.some_folder())}".encode()
        elif kind == stat.S_IFREG:
            item.data = self.random.randbytes(choose([0, 1, 100, 4096, 4097]))
        return item

    def new_entry(self):
        """The entry's path may lead through a link to its folder, or through a folder that no entry makes."""
        folder = written = self.some_folder()
        target = f"/{'/'.join(folder)}".encode()
        ways = [path for path in self.paths_of(stat.S_IFLNK) if self.items[path].data == target]
        if ways and self.random.random() < 0.5:
            written = self.random.choice(ways)
        names = tuple(self.random.choices(NAMES, k=2))
        if (*folder, names[0]) not in self.items and self.random.random() < 0.2:
            self.items[(*folder, names[0])] = Item(stat.S_IFDIR)
        else:
            names = names[:1]
        path = folder + names
        files = [other for other in self.paths_of(stat.S_IFREG) if other[: len(path)] != path]
        original = self.random.choice(files) if files and self.random.random() < 0.2 else None
        item = self.items[original] if original else self.new_item()
        if not (item.kind == stat.S_IFDIR and path in self.paths_of(stat.S_IFDIR)):
            self.delete(path)
        self.items[path] = item
        return item.member(written + names, original)

    def new_layer(self):
        """Returns the next layer's tar, whose whiteouts stand anywhere among its entries."""
        whiteouts = [self.new_whiteout() for _ in range(self.random.randrange(5))]
        members = [self.new_entry() for _ in range(self.random.choice([0, 1, 10, 15, 20]))]
        for whiteout in whiteouts:
            members.insert(self.random.randint(0, len(members)), whiteout)
        return tar_of(*members, form=self.random.choice([tarfile.PAX_FORMAT, tarfile.GNU_FORMAT]))
