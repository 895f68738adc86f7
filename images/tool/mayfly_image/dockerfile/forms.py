"""Checks what can be checked of an instruction without its variables, and reads its flags."""

import csv
import re

from ..report import ImageError, shown
from .syntax import Instruction

COPY_FLAGS = ("chown", "chmod", "link", "exclude")
FLAGS = {
    "FROM": ("platform",),
    "RUN": ("mount", "network", "security"),
    "COPY": (*COPY_FLAGS, "from", "parents"),
    "ADD": (*COPY_FLAGS, "unpack", "checksum", "keep-git-dir"),
    "HEALTHCHECK": ("interval", "timeout", "start-period", "start-interval", "retries"),
}
SWITCHES = ("link", "parents", "unpack", "keep-git-dir")
REPEATABLE = ("mount", "exclude")
# The fewest words that an instruction needs, where that is not one.
WORDS_MIN = {"RUN": 0, "CMD": 0, "ENTRYPOINT": 0, "COPY": 2, "ADD": 2}
# These only tell a container's runtime, or a reader, about the image.
WITHOUT_EFFECT = ("EXPOSE", "HEALTHCHECK", "MAINTAINER", "STOPSIGNAL")

MOUNT_SYNONYMS = {
    "src": "source",
    "dst": "target",
    "destination": "target",
    "readonly": "ro",
    "readwrite": "rw",
}
MOUNT_OPTIONS = {
    "bind": ("from", "source"),
    "cache": ("from", "source", "id", "sharing", "mode", "uid", "gid"),
    "tmpfs": ("size",),
}
REMOTE = re.compile(r"(https?|git|ssh)://|git@[\w.-]+:")


def flag_values(instruction: Instruction, name: str) -> list[str]:
    """Return each value that a flag was given. A switch that stands alone has the value `true`."""
    pairs = (flag[2:].partition("=") for flag in instruction.flags)
    return [value if sign else "true" for given, sign, value in pairs if given == name]


def flag(instruction: Instruction, name: str, default: str = "") -> str:
    """Return the value of a flag that cannot be repeated."""
    return next(iter(flag_values(instruction, name)), default)


def switch(instruction: Instruction, name: str, *, default: bool = False) -> bool:
    """Return whether a switch is on."""
    return flag(instruction, name, str(default)).lower() == "true"


def mounts(instruction: Instruction) -> list[dict[str, str]]:
    """Return the options of each --mount, by their usual names."""
    result = []
    for fields in csv.reader(flag_values(instruction, "mount")):
        options = {"type": "bind", "target": "."}
        for key, _, value in (field.partition("=") for field in fields):
            options[MOUNT_SYNONYMS.get(key.lower(), key.lower())] = value
        result.append(options | {"type": options["type"].lower()})
    return result


def check_form(instruction: Instruction) -> None:
    """Refuse what Docker would, even in a stage that is not built."""
    name, words = instruction.name, instruction.words
    for written in instruction.flags:
        given, sign, value = written[2:].partition("=")
        if given not in FLAGS.get(name, ()) and (name, given) != ("RUN", "device"):
            raise ImageError(f"{name} has no flag --{shown(given)}")
        if given in SWITCHES and sign and value.lower() not in ("true", "false"):
            raise ImageError(f"--{given} must be true or false")
        if given not in SWITCHES and not sign:
            raise ImageError(f"--{given} needs a value, as in --{given}=VALUE")
        if given not in REPEATABLE and len(flag_values(instruction, given)) > 1:
            raise ImageError(f"--{given} is given twice")
    if name in ("COPY", "ADD") and len(words) < WORDS_MIN[name]:
        raise ImageError(f"{name} needs a source and a destination")
    if len(words) < WORDS_MIN.get(name, 1) or (name == "RUN" and instruction.is_json and not words):
        raise ImageError(f"{name} needs an argument")
    if name == "SHELL" and not instruction.is_json:
        raise ImageError('SHELL needs a JSON list, such as ["/bin/bash", "-c"]')
    if name == "HEALTHCHECK" and words[0].upper() not in ("CMD", "NONE"):
        raise ImageError("HEALTHCHECK must be followed by CMD or NONE")


def check_local(name: str, source: str) -> None:
    """Refuse a source that is an address."""
    if REMOTE.match(source):
        raise ImageError(
            f"{name} of a URL or a repository is not supported: fetch it in a RUN step, with --allow HOST, "
            "or put it in the context"
        )


def check_mount(options: dict[str, str]) -> None:
    """Refuse a --mount that cannot be served."""
    kind = options["type"]
    if kind not in MOUNT_OPTIONS:
        raise ImageError(f"--mount=type={shown(kind)} is not supported: only bind, cache and tmpfs are")
    for key in options.keys() - {"type", "target", "ro", "rw", *MOUNT_OPTIONS[kind]}:
        raise ImageError(f"--mount=type={kind} has no option {shown(key)}")


def without_effect(instruction: Instruction) -> list[str]:
    """Return the parts of an instruction that are accepted, although Mayfly does nothing with them."""
    parts = [instruction.name] if instruction.name in WITHOUT_EFFECT else []
    parts += [f"--{name}" for name in ("link", "keep-git-dir") if switch(instruction, name)]
    return parts + ["--mount's size" for options in mounts(instruction) if "size" in options]


def check_support(instruction: Instruction) -> None:
    """Refuse what Docker can do and Mayfly cannot."""
    if instruction.name == "ONBUILD":
        raise ImageError("ONBUILD is not supported: put the instruction in the Dockerfile that needs it")
    if instruction.name in ("COPY", "ADD"):
        for source in instruction.words[:-1]:
            check_local(instruction.name, source)
    if flag(instruction, "checksum"):
        raise ImageError("--checksum is for a URL, and ADD of a URL is not supported")
    if flag(instruction, "device"):
        raise ImageError("--device is not supported")
    if (security := flag(instruction, "security", "sandbox")) != "sandbox":
        raise ImageError(f"--security={shown(security)} is not supported")
    if (network := flag(instruction, "network", "default")) not in ("default", "none"):
        raise ImageError(f"--network={shown(network)} is not supported: a step reaches what --allow lists")
    for options in mounts(instruction):
        check_mount(options)
