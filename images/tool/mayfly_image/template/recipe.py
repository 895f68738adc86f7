"""Follows a template's steps, which mean what they mean to E2B's builder."""

import dataclasses
import posixpath
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

from ..dockerfile.builder import Build, Request
from ..dockerfile.cache import attach_known_runner, key_of
from ..dockerfile.copying import copy_sources, is_folder_at
from ..dockerfile.draft import Draft
from ..dockerfile.nodes import Node, follow, image_tree, split
from ..dockerfile.owners import find_owner
from ..dockerfile.sources import Source
from ..dockerfile.steps import Copy, MakeFolder, Run
from ..dockerfile.syntax import Instruction
from ..dockerfile.words import expand_document
from ..manifest import Manifest
from ..merge import fit_layers
from ..programs import DEFAULT_PATH
from ..report import ImageError, shown
from ..store import Store
from ..trial import StepError, StepLimits
from . import accounts
from .base import load_base
from .log import BuildLog, send
from .tools import install_tools, script
from .uploads import read_upload

NO_LINE = Instruction("", 0, "", (), (), is_json=False, documents=())
# The guest sets these for whoever runs a command.
OF_THE_USER = ("HOME", "USER", "LOGNAME")
# So that the shell's messages quote and count only a command's own lines.
RUN_LINE = 'eval "set --; $1"'
USUAL_READY_COMMAND = "sleep 20"
# A backslash, and a dollar sign that begins no name, are plain text.
PLAIN_SIGNS = re.compile(r"\\|\$\$|\$(?![A-Za-z_{])")
VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)\}")


def text_of(value: object, what: str) -> str:
    """Return a client's string, if it can be an argument of a program."""
    if not isinstance(value, str) or re.search("[\0\ud800-\udfff]", value):
        raise ImageError(f"{what} must be a string of Unicode, with no NUL")
    return value


class Recipe:
    """One build. `step` is where it has got to, as E2B names that: base, a number, or finalize."""

    def __init__(self, store: Store, scratch: Path, limits: StepLimits, log: BuildLog) -> None:
        self.store, self.scratch, self.log = store, scratch, log
        self.work = Build(store, scratch, Request(b"", limits=limits, log=log.say))
        self.step = "base"
        self.manifest = Manifest()  # its variables are those of the sandboxes, and these are the steps':
        self.environment: dict[str, str] = {}
        self.user, self.workdir = accounts.DEFAULT_USER, ""
        self.start: dict[str, Any] = {}
        self.last_copy = (0, "")  # its step and its destination

    @property
    def root(self) -> Node:
        """The image so far."""
        return image_tree(self.manifest.layers)

    def directory_of(self, user: str) -> str:
        """Return where a user's commands start."""
        return self.workdir or accounts.home_of(self.root, user)

    def begin(self, step: str, heading: str, *, is_forced: bool = False) -> None:
        """Go on to a step. Once one has been forced, none is taken from the cache."""
        self.step, self.work.heading = step, heading
        send(step=step)
        if is_forced:
            self.work.request = dataclasses.replace(self.work.request, use_cache=False)

    def edit(self, facts: list[object], change: Callable[[Draft, BinaryIO], None]) -> None:
        """Change the image's files with no VM. The facts are all that the change depends on."""
        layers = self.manifest.layers
        layers += self.work.cached(key_of("template", layers, *facts), change, layers)

    def execute(self, command: list[str], user: str, directory: str) -> None:
        """Run a program in a VM, and keep its changes."""
        name = (accounts.entry_of(self.root, user) or [user])[0]
        environment = {"USER": name, "LOGNAME": name} | self.environment
        step = Run(NO_LINE, command, environment, {}, user, directory, [], has_network=True)
        self.manifest.layers += self.work.do(step, self.manifest.layers)

    def run(self, command: str, user: str = "") -> None:
        """Do RUN."""
        failure, user = f"failed to run command '{shown(command)}'", user or self.user
        if not accounts.exists(self.root, user):
            raise ImageError(f"{failure}: command failed: unauthenticated: invalid username: '{shown(user)}'")
        # Bash keeps variables that sh would drop, and with --posix it leaves BASH_ENV to the login shell.
        shell = ["/bin/bash", "--posix"] if follow(self.root, split("/bin/bash")) else ["/bin/sh"]
        words = [*shell, "-c", script("login.sh"), "sh", RUN_LINE, shell[0], command]
        self.log.tail.clear()
        try:
            self.execute(words, user, self.directory_of(user))
        except StepError as error:
            lines = [f"{failure}: exit status {error.status}"]
            lines += (line for line in self.log.tail if line != self.work.heading)
            if error.wanted:
                lines.append(f"It was denied the network. The server would need: {' '.join(error.wanted)}")
            raise ImageError("\n".join(lines)) from None

    def copy(self, paths: list[str], pattern: str, destination: str, owner: str = "", mode: str = "") -> None:
        """Do COPY. The mode is not for folders that lead to the files, nor for any that the image has."""
        destination = posixpath.join(self.directory_of(self.user), destination)
        if destination.endswith("/."):
            destination += "/"
        owner = owner or self.user
        step = Copy(NO_LINE, None, [], [], destination, owner, mode, [], keeps_parents=False, unpacks=False)
        with tempfile.TemporaryFile(dir=self.scratch) as archives:
            source, digest = read_upload(paths, pattern, archives)

            def change(draft: Draft, spool: BinaryIO) -> None:
                is_into = destination.endswith("/") or source.files[0][1].is_folder
                draft.make_folders(
                    split(destination)[: None if is_into else -1], find_owner(draft.root, owner)
                )
                files = [
                    (names, node)
                    for names, node in source.files
                    if not (names and node.is_folder and is_folder_at(draft.root, split(destination) + names))
                ]
                copy_sources(draft, step, [Source(source.name, files)], spool)

            self.edit(["copy", source.name.hex(), digest, destination, owner, mode], change)
        # A client sends a copy of several files as one step for each.
        number = int(self.step)
        if self.last_copy == (number - 1, destination) and not is_folder_at(self.root, split(destination)):
            self.log.warn(
                f"{self.work.heading}: this replaces the file that the step before copied. "
                "To copy several files into a folder, end its name with /"
            )
        self.last_copy = number, destination

    def expanded(self, words: list[str]) -> list[str]:
        """Return a step's arguments with their variables replaced. All else in them is plain text."""
        known = {"HOME": accounts.home_of(self.root, self.user), "USER": self.user} | self.environment
        names = VARIABLE.findall(PLAIN_SIGNS.sub(" ", " ".join(words)))
        if any("".join(name) not in known for name in names):
            # What looks like a name may be part of a password, so the log does not show it.
            self.log.warn(f"{self.work.heading}: a $NAME in this step is not set, and is replaced by nothing")
        escaped = (PLAIN_SIGNS.sub(lambda signs: "\\" + "\\".join(signs[0]), word) for word in words)
        return [expand_document(word, known) for word in escaped]

    def set_variables(self, words: list[str]) -> None:
        """Do ENV."""
        self.log.say(self.work.heading)
        for name, value in zip(words[::2], self.expanded(words[1::2]), strict=True):
            if not name or "=" in name:
                raise ImageError(f"'{shown(name)}' cannot name an environment variable")
            self.environment[name] = value

    def set_user(self, user: str, *, may_sudo: bool) -> None:
        """Do USER."""

        def change(draft: Draft, _: BinaryIO) -> None:
            accounts.add_user(draft, user.partition(":")[0])
            find_owner(draft.root, user)
            if may_sudo:
                accounts.allow_sudo(draft, user)

        self.edit(["user", user, may_sudo], change)
        self.user = user

    def do(self, kind: str, words: list[str], uploads: list[str]) -> None:
        """Do one step."""
        if kind == "RUN" and len(words) in (1, 2):
            self.run(*words)
        elif kind in ("COPY", "ADD") and len(words) in (2, 3, 4):
            self.copy(uploads, words[0], *self.expanded(words[1:]))
        elif kind in ("ENV", "ARG") and words and len(words) % 2 == 0:
            self.set_variables(words)
        elif kind == "USER" and len(words) in (1, 2):
            self.set_user(self.expanded(words)[0], may_sudo=words[1:] == ["true"])
        elif kind == "WORKDIR" and len(words) == 1:
            path = posixpath.join(self.workdir, *self.expanded(words))
            self.workdir = posixpath.normpath("/" + path.lstrip("/"))
            folder = MakeFolder(NO_LINE, self.workdir, self.user)
            self.manifest.layers += self.work.do(folder, self.manifest.layers)
        else:
            raise ImageError(f"there is no step {shown(kind)} with {len(words)} arguments")

    def take_base(self, order: dict[str, Any]) -> None:
        """Start from an image, and give it what E2B gives every template; or else from a template."""
        parent = order.get("parent")
        base = self.store.load(parent["image"]) if parent else load_base(self.store, order, self.scratch)
        kept = {name: value for name, value in base.environment.items() if name not in OF_THE_USER}
        self.manifest = dataclasses.replace(base, environment=kept, entrypoint=[], command=[], notes={})
        self.environment = {"PATH": DEFAULT_PATH} | kept
        if parent:
            self.environment, self.workdir = parent["environment"], parent["workdir"]
            self.start = parent["start"]
        else:
            self.work.heading = "[base] Adding tools"
            has_network = bool(self.work.request.limits.allow)
            install_tools(
                base, self.log, lambda words: self.execute(words, "root", "/"), has_network=has_network
            )
        self.work.heading = f"[base] DEFAULT USER {accounts.DEFAULT_USER}"
        self.edit(["default user"], lambda draft, _: accounts.provide_user(draft))

    def follow(self, order: dict[str, Any]) -> Manifest:
        """Return the image that the order describes. Its member `asked` is the client's own request."""
        asked = order["asked"]
        start, ready = (text_of(asked.get(key) or "", key) for key in ("startCmd", "readyCmd"))
        self.begin("base", "", is_forced=asked.get("force") is True)
        self.take_base(order)
        steps = asked.get("steps") or []
        for number, step in enumerate(steps, 1):
            self.step = str(number)
            if not isinstance(step, dict) or not isinstance(step.get("args"), list):
                raise ImageError("a step must be an object, with a type and a list of args")
            kind = text_of(step.get("type"), "a step's type").upper()
            words = [text_of(word, "an argument") for word in step["args"]]
            heading = " ".join([kind, *(words[::2] if kind in ("ENV", "ARG") else words)])
            is_forced = step.get("force") is True
            self.begin(self.step, f"[{number}/{len(steps)}] {shown(heading.strip())}", is_forced=is_forced)
            name = step.get("filesHash")
            self.do(kind, words, [path for each, path in order["uploads"] if each == name])
        if start or ready:
            self.start = {
                "command": start,
                "ready": ready or USUAL_READY_COMMAND,
                "user": self.user,
                "directory": self.directory_of(self.user),
                "environment": self.environment,
                "prelude": script("ready.sh"),
            }
        return self.finish()

    def finish(self) -> Manifest:
        """Return the image as sandboxes will have it."""
        self.begin("finalize", "[finalize] Opening /usr/local, /code and /home/user to the user")
        self.edit(["hand over"], lambda draft, _: accounts.hand_over(draft))
        if not accounts.exists(self.root, self.user):
            raise ImageError(f"the template's user {shown(self.user)} does not exist any more")
        manifest = self.manifest
        manifest.user, manifest.workdir = self.user, self.directory_of(self.user)
        manifest.environment["PATH"] = self.environment["PATH"]
        if unseen := [name for name, _ in self.environment.items() - manifest.environment.items()]:
            self.log.say(
                f"As at E2B, a sandbox's commands and cells do not get {shown(', '.join(sorted(unseen)))} "
                "from the steps. Give what they need to Sandbox.create"
            )
        manifest.layers = fit_layers(self.store, manifest.layers, self.scratch)
        attach_known_runner(self.store, manifest, self.scratch, use_cache=self.work.request.use_cache)
        return manifest

    def outcome(self) -> dict[str, object]:
        """Return what the server needs to start sandboxes, and what a template built on this one inherits."""
        user = self.start.get("user", self.user)
        start = self.start and self.start | {"runs_as": "" if user == self.user else user.partition(":")[0]}
        return {"workdir": self.workdir, "environment": self.environment, "start": start}
