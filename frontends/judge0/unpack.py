"""Runs in the guest as `python -c UNPACK FOLDER MAX_KIB`, and unpacks the zip file on stdin into that folder.

It prints the names of the folders, each followed by a NUL, because only files can be fetched from a VM.
"""

import io
import os
import stat
import sys
import zipfile

MEMBERS_MAX = 4096


def unpack(folder: str, max_kib: int) -> None:
    archive = zipfile.ZipFile(io.BytesIO(sys.stdin.buffer.read()))
    members = archive.infolist()
    if len(members) > MEMBERS_MAX or sum(member.file_size for member in members) > max_kib * 1024:
        raise ValueError(f"it may hold at most {MEMBERS_MAX} files and {max_kib} KB")
    os.mkdir(folder)
    for member in members:
        mode = member.external_attr >> 16
        if stat.S_ISLNK(mode):
            raise ValueError(f"{member.filename} is a symbolic link, which is not supported")
        path = archive.extract(member, folder)
        if member.is_dir():
            print(os.path.relpath(path, folder), end="\0")
        elif mode & stat.S_IXUSR:
            os.chmod(path, 0o755)


try:
    unpack(sys.argv[1], int(sys.argv[2]))
except Exception as error:
    sys.stderr.write(str(error))
    sys.exit(1)
