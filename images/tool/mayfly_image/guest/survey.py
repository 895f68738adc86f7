"""Prints, as its last line, the JSON that says which wheels this Python can use and what it has already."""

from __future__ import annotations

import sys

sys.path[:] = filter(None, sys.path)  # Nothing in the current folder may hide a module.

import json  # noqa: E402
import os  # noqa: E402
import platform  # noqa: E402
import re  # noqa: E402
import site  # noqa: E402
import subprocess  # noqa: E402
import sysconfig  # noqa: E402
from importlib import metadata  # noqa: E402

MUSL_LOADER = "/lib/ld-musl-x86_64.so.1"


def c_library() -> str:
    """Return the C library that extension modules would be linked with, such as "glibc 2.36", if any."""
    with open("/proc/self/maps") as file:
        loaded = file.read()
    if "ld-musl-" in loaded:
        printed = subprocess.run([MUSL_LOADER], capture_output=True, text=True).stderr
        found = re.search(r"Version (\d+\.\d+)", printed)
        return f"musl {found[1] if found else '1.1'}"
    if re.search(r"/libc[.-]", loaded):
        return ".".join((os.confstr("CS_GNU_LIBC_VERSION") or "").split(".")[:2])
    return ""


def markers() -> dict[str, str]:
    """Return the values of the environment markers that requirements may test."""
    return {
        "implementation_name": sys.implementation.name,
        "implementation_version": platform.python_version(),
        "os_name": os.name,
        "platform_machine": platform.machine(),
        "platform_python_implementation": platform.python_implementation(),
        "platform_release": platform.release(),
        "platform_system": platform.system(),
        "platform_version": platform.version(),
        "python_full_version": platform.python_version(),
        "python_version": ".".join(platform.python_version_tuple()[:2]),
        "sys_platform": sys.platform,
    }


def folders() -> dict[str, str]:
    """Return where each kind of a wheel's files belongs."""
    paths = sysconfig.get_paths()
    searched = site.getsitepackages()
    if paths["purelib"] not in searched:
        # Before 3.10, Debian's sysconfig names folders that its Python does not look in.
        prefix = searched[0].rpartition("/lib/")[0]
        paths.update(purelib=searched[0], platlib=searched[0], scripts=f"{prefix}/bin", data=prefix)
    return {
        "headers": paths["include"],
        **{key: paths[key] for key in ("purelib", "platlib", "scripts", "data")},
    }


def installed(targets: set[str]) -> list[dict[str, object]]:
    """Return the packages in the order of the module path. A new version hides those behind its folder."""
    found: list[dict[str, object]] = []
    last = max((index for index, folder in enumerate(sys.path) if folder in targets), default=-1)
    for index, folder in enumerate(sys.path):
        for package in metadata.distributions(path=[folder]):
            fields = package.metadata
            if fields and fields["Name"] and fields["Version"]:
                found.append(
                    {
                        "name": fields["Name"],
                        "version": fields["Version"],
                        "requires": package.requires or [],
                        "extras": fields.get_all("Provides-Extra") or [],
                        "folder": folder,
                        "is_behind": index > last,
                    }
                )
    return found


if __name__ == "__main__":
    places = folders()
    survey = {
        "abi": f"cp{sys.version_info[0]}{sys.version_info[1]}{'t' * ('t' in sys.abiflags)}",
        "c_library": c_library(),
        "markers": markers(),
        "folders": places,
        "installed": installed({places["purelib"], places["platlib"]}),
    }
    print(f"\nsurvey: {json.dumps(survey)}")
