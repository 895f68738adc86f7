"""Splits a Dockerfile into stages, and finds the ones that a build needs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..report import ImageError, shown
from . import forms
from .syntax import Dockerfile, Instruction
from .words import expand

PLATFORM = {"PLATFORM": "linux/amd64", "OS": "linux", "OSVERSION": "", "ARCH": "amd64", "VARIANT": ""}
PLATFORM_ARGUMENTS = {side + name: value for side in ("BUILD", "TARGET") for name, value in PLATFORM.items()}
OWN_PLATFORM = re.compile(r"linux|(linux/)?(amd64|x86[_-]64)(/(v[123])?)?", re.IGNORECASE)


@dataclass(eq=False)
class Stage:
    """A FROM and the instructions after it. `origins` has what each `--from` among them stands for."""

    name: str
    start: Instruction
    instructions: list[Instruction] = field(default_factory=list)
    base: "Origin" = ""
    origins: dict[str, "Origin"] = field(default_factory=dict)


# Where files come from: an earlier stage, or an image by its name.
Origin = Stage | str


@dataclass(frozen=True)
class Outline:
    """The stages to build, in order and with the target last.

    `arguments` are the ARGs from before the first FROM, and `declared` has the name of every ARG.
    """

    stages: list[Stage]
    arguments: dict[str, str]
    declared: set[str]
    escape: str


def split_argument(word: str) -> tuple[str, str | None]:
    """Return the name in one word of ARG, and its default if it has one."""
    name, sign, default = word.partition("=")
    if not name:
        raise ImageError("ARG needs a name before its =")
    return name, default if sign else None


def stage_name(start: Instruction) -> str:
    """Return the name that a FROM gives its stage, or nothing."""
    if len(start.words) == 1:
        return ""
    if len(start.words) != 3 or start.words[1].upper() != "AS":
        raise ImageError("expected FROM IMAGE, or FROM IMAGE AS NAME")
    if not re.fullmatch(r"[a-z][a-z0-9_.-]*", name := start.words[2].lower()):
        raise ImageError(f"{shown(name)} cannot name a stage: use a letter, then letters, digits, _, . and -")
    return name


def find_origin(name: str, stages: list[Stage], index: int) -> Origin:
    """Return what a `--from` in the stage with this index stands for."""
    if "$" in name:
        raise ImageError("--from cannot have a variable: give the image a stage, as in FROM $IMAGE AS NAME")
    named = [stage for number, stage in enumerate(stages) if name.lower() in (stage.name, str(number))]
    if earlier := [stage for stage in named if stage in stages[:index]]:
        return earlier[-1]
    if named or name.isdigit():
        raise ImageError(f"--from={name} must name a stage that comes before this one")
    return name


def link_stage(stages: list[Stage], index: int, arguments: Mapping[str, str], escape: str) -> None:
    """Check that a stage can be built, and find its base and its origins."""
    stage = stages[index]
    with stage.start.blamed():
        platform = expand(forms.flag(stage.start, "platform", "linux"), arguments, escape)
        if not OWN_PLATFORM.fullmatch(platform):
            raise ImageError(f"--platform={shown(platform)} is not supported: Mayfly runs linux/amd64")
        base = expand(stage.start.words[0], arguments, escape)
        if not base:
            raise ImageError(f"FROM {shown(stage.start.words[0])} names no image (see --build-arg)")
        stage.base = next((other for other in stages[:index][::-1] if other.name == base.lower()), base)
    for instruction in stage.instructions:
        with instruction.blamed():
            forms.check_support(instruction)
            names = [forms.flag(instruction, "from"), *(m.get("from", "") for m in forms.mounts(instruction))]
            stage.origins |= {name: find_origin(name, stages, index) for name in names if name}


def outline(dockerfile: Dockerfile, given: Mapping[str, str], target: str) -> Outline:
    """Find the stages that the target needs, which is the last stage if it has no name."""
    stages: list[Stage] = []
    arguments = PLATFORM_ARGUMENTS | {"TARGETSTAGE": target or "default"}
    arguments |= {name: value for name, value in given.items() if name in arguments}
    for instruction in dockerfile.instructions:
        with instruction.blamed():
            forms.check_form(instruction)
            if instruction.name == "FROM":
                stages.append(Stage(stage_name(instruction), instruction))
            elif stages:
                stages[-1].instructions.append(instruction)
            elif instruction.name != "ARG":
                raise ImageError(f"only ARG may come before the first FROM, and this is {instruction.name}")
            else:
                for name, default in map(split_argument, instruction.words):
                    if name in given:
                        arguments[name] = given[name]
                    elif default is not None:
                        arguments[name] = expand(default, arguments, dockerfile.escape)
    if not stages:
        raise ImageError("the Dockerfile has no FROM")
    wanted = [stage for stage in stages if not target or stage.name == target.lower()]
    if not wanted:
        names = ", ".join(stage.name for stage in stages if stage.name) or "none has a name"
        raise ImageError(f"--target {shown(target)}: there is no such stage ({names})")

    needed: set[Origin] = {wanted[-1]}
    for index, stage in reversed(list(enumerate(stages))):
        if stage in needed:
            link_stage(stages, index, arguments, dockerfile.escape)
            needed |= {stage.base, *stage.origins.values()}
    declared = {
        word.partition("=")[0]
        for each in dockerfile.instructions
        if each.name == "ARG"
        for word in each.words
    }
    return Outline([stage for stage in stages if stage in needed], arguments, declared, dockerfile.escape)
