"""Follows a stage's instructions: keeps its variables and settings, and lists the steps that change files."""

import copy
import json
import posixpath
import re
from collections.abc import Callable, Mapping

from ..convert import ID_MAX
from ..manifest import Manifest
from ..report import ImageError, shown
from . import forms
from .modes import change_mode
from .patterns import Exclusions, compile_pattern
from .stages import Outline, Stage, split_argument
from .steps import Copy, MakeFolder, MakeVolumes, Mount, Run, Step
from .syntax import Document, Instruction
from .words import expand, expand_document

DOCKER_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
PROXY_NAMES = ("http_proxy", "https_proxy", "ftp_proxy", "no_proxy", "all_proxy")
SCRIPT_FOLDER = "/.here-document"


def first_settings(base: Manifest) -> Manifest:
    """Return the settings that a stage inherits from an image, with Docker's defaults."""
    if "onbuild" in base.notes:
        raise ImageError(
            f"the image has ONBUILD instructions, which are not supported: {shown(base.notes['onbuild'])}"
        )
    settings = copy.deepcopy(base)
    if base.layers and not base.user:
        settings.environment.setdefault("LANG", "C.UTF-8")  # only images with no user have it by default
    settings.environment.setdefault("PATH", DOCKER_PATH)
    settings.user, settings.workdir = base.user or "root", base.workdir or "/"
    settings.notes = {key: base.notes[key] for key in ("shell", "labels") if key in base.notes}
    settings.notes["origin"] = "built"
    return settings


def unused_arguments(outline: Outline, given: Mapping[str, str]) -> list[str]:
    """Return the names that were given a value which no instruction can see."""
    declared = {*outline.declared, *outline.arguments}
    return [name for name in given if name not in declared and name.lower() not in PROXY_NAMES]


def absolute(path: str, folder: str = "/") -> str:
    """Return a path without `.` and `..`, which stop at the root."""
    return "/" + posixpath.normpath(posixpath.join(folder, path)).lstrip("/")


def number(options: Mapping[str, str], key: str, default: int, base: int, most: int) -> int:
    """Return a numeric option of --mount."""
    if key not in options:
        return default
    if not re.fullmatch(f"[0-{base - 1}]{{1,12}}", options[key]) or int(options[key], base) > most:
        raise ImageError(f"--mount cannot have {key}={shown(options[key])}")
    return int(options[key], base)


def is_on(options: Mapping[str, str], key: str, *, default: bool) -> bool:
    """Return a switch of --mount, which is on if it stands alone."""
    value = options.get(key, str(default)).lower()
    if value not in ("", "1", "t", "true", "0", "f", "false"):
        raise ImageError(f"--mount cannot have {key}={shown(options[key])}")
    return value not in ("0", "f", "false")


class StagePlan:
    """A stage's `steps`, and its `settings`: the manifest of its image, but for the layers.

    `variables` has those of ARG and of ENV. As in BuildKit, the later instruction wins.
    """

    def __init__(
        self, stage: Stage, base: "StagePlan | Manifest", outline: Outline, given: Mapping[str, str]
    ) -> None:
        self.stage, self.outline, self.given = stage, outline, given
        with stage.start.blamed():
            self.settings: Manifest = (
                first_settings(base) if isinstance(base, Manifest) else copy.deepcopy(base.settings)
            )
        self.variables: dict[str, str] = dict(
            self.settings.environment if isinstance(base, Manifest) else base.variables
        )
        self.steps: list[Step] = []
        self.volumes: list[MakeVolumes] = [] if isinstance(base, Manifest) else list(base.volumes)
        self.has_own_command = False
        followers: dict[str, Callable[[Instruction], None]] = {
            "ADD": self.follow_copy,
            "ARG": self.follow_arg,
            "CMD": self.follow_cmd,
            "COPY": self.follow_copy,
            "ENTRYPOINT": self.follow_entrypoint,
            "ENV": self.follow_env,
            "LABEL": self.follow_label,
            "RUN": self.follow_run,
            "SHELL": self.follow_shell,
            "USER": self.follow_user,
            "VOLUME": self.follow_volume,
            "WORKDIR": self.follow_workdir,
        }
        for instruction in stage.instructions:
            if instruction.name not in forms.WITHOUT_EFFECT:
                with instruction.blamed():
                    followers[instruction.name](instruction)

    def expand(self, word: str) -> str:
        """Return a word's value here."""
        return expand(word, self.variables, self.outline.escape)

    def pairs(self, instruction: Instruction) -> dict[str, str]:
        """Return what ENV or LABEL sets. None of its values sees another of them."""
        words = [self.expand(word) for word in instruction.words]
        if not all(words[::2]):
            raise ImageError(f"{instruction.name} needs a name before its =")
        return dict(zip(words[::2], words[1::2], strict=True))

    def follow_env(self, instruction: Instruction) -> None:
        """Set variables, for the build and for the image."""
        pairs = self.pairs(instruction)
        if any("=" in name for name in pairs):
            raise ImageError("the name of a variable cannot hold =")
        self.variables |= pairs
        self.settings.environment |= pairs

    def follow_label(self, instruction: Instruction) -> None:
        """Add labels."""
        labels = json.loads(self.settings.notes.get("labels", "{}"))
        self.settings.notes["labels"] = json.dumps(labels | self.pairs(instruction))

    def follow_arg(self, instruction: Instruction) -> None:
        """Set variables for the build alone."""
        for name, default in map(split_argument, instruction.words):
            if name in self.given:
                self.variables[name] = self.given[name]
            elif default is not None:
                self.variables[name] = self.expand(default)
            elif name in self.outline.arguments:
                self.variables[name] = self.outline.arguments[name]

    def follow_user(self, instruction: Instruction) -> None:
        """Set the user, who need not exist yet."""
        self.settings.user = self.expand(instruction.words[0]) or "root"
        if not re.fullmatch(r"[^\s:]+(:[^\s:]*)?", self.settings.user):
            raise ImageError(f"expected USER NAME or USER NAME:GROUP, not {shown(self.settings.user)}")
        self.settings.user = self.settings.user.removesuffix(":")

    def follow_workdir(self, instruction: Instruction) -> None:
        """Set the folder, and make it."""
        self.settings.workdir = absolute(self.expand(instruction.words[0]), self.settings.workdir)
        self.steps.append(MakeFolder(instruction, self.settings.workdir, self.settings.user))

    def follow_volume(self, instruction: Instruction) -> None:
        """Note folders that the finished image must have."""
        self.volumes.append(MakeVolumes(instruction, [self.expand(word) for word in instruction.words]))

    def follow_shell(self, instruction: Instruction) -> None:
        """Set what runs the commands that are not JSON."""
        self.settings.notes["shell"] = json.dumps(instruction.words)

    def in_shell(self, text: str) -> list[str]:
        """Return the command that has the shell run a text."""
        return [*json.loads(self.settings.notes.get("shell", '["/bin/sh", "-c"]')), text]

    def command_of(self, instruction: Instruction) -> list[str]:
        """Return the words of RUN, CMD or ENTRYPOINT, whose variables are left to the shell."""
        return list(instruction.words) if instruction.is_json else self.in_shell(" ".join(instruction.words))

    def follow_cmd(self, instruction: Instruction) -> None:
        """Set the default command."""
        self.settings.command, self.has_own_command = self.command_of(instruction), True

    def follow_entrypoint(self, instruction: Instruction) -> None:
        """Set the entry point. The base's command was meant for another, so it goes."""
        self.settings.entrypoint = self.command_of(instruction)
        if not self.has_own_command:
            self.settings.command = []

    def follow_copy(self, instruction: Instruction) -> None:
        """Add a COPY or an ADD."""
        *words, last = instruction.words
        if instruction.document(last):
            raise ImageError("the destination cannot be a here-document")
        sources, documents = [], []
        for word in words:
            if found := instruction.document(word):
                document, is_quoted = found
                text = document.text if is_quoted else expand_document(document.text, self.variables)
                documents.append(Document(document.name, text))
            else:
                sources.append(self.expand(word))
                forms.check_local(instruction.name, sources[-1])
        destination = self.expand(last)
        is_folder = posixpath.basename(destination) in ("", ".")
        step = Copy(
            instruction,
            self.stage.origins.get(forms.flag(instruction, "from")),
            sources,
            documents,
            absolute(destination, self.settings.workdir).rstrip("/") + "/" * is_folder or "/",
            owner=self.expand(forms.flag(instruction, "chown")),
            mode=self.expand(forms.flag(instruction, "chmod")),
            exclusions=forms.flag_values(instruction, "exclude"),
            keeps_parents=forms.switch(instruction, "parents"),
            unpacks=forms.switch(instruction, "unpack", default=instruction.name == "ADD"),
        )
        # These raise now what would otherwise wait for the step.
        change_mode(0, step.mode or "0")
        Exclusions(step.exclusions)
        for name in (name for source in sources for name in source.split("/")):
            compile_pattern(name)
        self.steps.append(step)

    def mount_of(self, written: Mapping[str, str]) -> Mount:
        """Return a --mount."""
        options = {key: self.expand(value) for key, value in written.items()}
        kind, target = options["type"], absolute(options["target"], self.settings.workdir)
        if target.split("/")[1] in ("", "dev", "proc", "sys"):
            raise ImageError(f"--mount cannot have {shown(target)} as its target")
        return Mount(
            kind,
            target,
            self.stage.origins.get(written.get("from", "")),
            absolute(options.get("source", "/")),
            cache_name=options.get("id") or target,
            mode=number(options, "mode", 0o1777 if kind == "tmpfs" else 0o755, 8, 0o7777),
            user_id=number(options, "uid", 0, 10, ID_MAX),
            group_id=number(options, "gid", 0, 10, ID_MAX),
            is_read_only=is_on(options, "ro", default=not is_on(options, "rw", default=kind != "bind")),
        )

    def follow_run(self, instruction: Instruction) -> None:
        """Add a RUN."""
        mounts = [self.mount_of(options) for options in forms.mounts(instruction)]
        command = self.command_of(instruction)
        if instruction.documents:
            whole = instruction.document(command[-1])
            if not whole:
                command[-1] += "".join(f"\n{each.text}{each.name}" for each in instruction.documents)
            elif whole[0].text.startswith("#!"):
                command[-1] = f"{SCRIPT_FOLDER}/script"
                mounts.append(Mount("script", command[-1], script=whole[0].text))
            else:
                command[-1] = whole[0].text
        proxies = {
            spelling: value
            for name, value in sorted(self.given.items())
            for spelling in (name.lower(), name.upper())
            if name.lower() in PROXY_NAMES
        }
        user, workdir = self.settings.user, self.settings.workdir
        has_network = forms.flag(instruction, "network") != "none"
        self.steps.append(
            Run(instruction, command, dict(self.variables), proxies, user, workdir, mounts, has_network)
        )
