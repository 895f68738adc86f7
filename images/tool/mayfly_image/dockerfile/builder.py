"""Builds the image that a Dockerfile describes."""

import dataclasses
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from ..manifest import Layer, Manifest
from ..merge import fit_layers
from ..paths import Names, joined
from ..pull import local_or_pull
from ..report import ImageError, progress, shown
from ..store import Store
from ..trial import Log, StepError, StepLimits
from .cache import attach_known_runner, key_of
from .context import Context
from .copying import copy_sources
from .draft import Draft
from .forms import without_effect
from .nodes import Files, Node, content_digest, follow, image_tree, split, walk
from .owners import find_owner, settle_user
from .patterns import has_wildcards
from .plan import StagePlan, absolute, unused_arguments
from .running import Runner
from .sources import Source, find_sources
from .stages import Origin, Stage, outline
from .steps import Copy, MakeFolder, MakeVolumes, Mount, Run, Step
from .syntax import parse


@dataclass(frozen=True)
class Request:
    """A Dockerfile, and how to build it. `ignore_file` takes the place of the context's .dockerignore."""

    text: bytes
    context: Path | None = None
    ignore_file: Path | None = None
    arguments: Mapping[str, str] = field(default_factory=dict)
    target: str = ""
    use_cache: bool = True
    limits: StepLimits = field(default_factory=StepLimits)
    log: Log = progress


def listed(sources: list[Source]) -> Files:
    """Return the files of all the sources, by paths that tell the sources apart."""
    return [((source.name, *names), node) for source in sources for names, node in source.files]


class Build:
    """One build. `layers` has those of each image and finished stage, however many they are."""

    def __init__(self, store: Store, scratch: Path, request: Request) -> None:
        self.store, self.scratch, self.request, self.log = store, scratch, request, request.log
        self.context = Context(store, request.context, request.ignore_file)
        self.runner = Runner(store, scratch, request.limits, request.log, self.mounted, request.use_cache)
        self.images = {"scratch": Manifest()}
        self.layers: dict[Origin, list[Layer]] = {"scratch": []}
        self.heading = ""
        self.wanted: list[str] = []

    def image(self, name: str) -> Manifest:
        """Return a local image, or else pull it."""
        if name not in self.images:
            self.images[name] = local_or_pull(self.store, name, self.scratch)
            self.layers[name] = self.images[name].layers
        return self.images[name]

    def plan(self) -> list[StagePlan]:
        """Return the stages to build, having refused all that can be refused before any step."""
        whole = outline(parse(self.request.text), self.request.arguments, self.request.target)
        plans: dict[Stage, StagePlan] = {}
        for stage in whole.stages:
            with stage.start.blamed():
                base = plans[stage.base] if isinstance(stage.base, Stage) else self.image(stage.base)
            plans[stage] = StagePlan(stage, base, whole, self.request.arguments)
        plans[whole.stages[-1]].steps += plans[whole.stages[-1]].volumes
        context = self.context.tree()
        for step in (step for plan in plans.values() for step in plan.steps):
            with step.instruction.blamed():
                self.check_inputs(step, context)
        for name in unused_arguments(whole, self.request.arguments):
            self.log(f"Warning: no ARG takes --build-arg {shown(name)}")
        for instruction in (instruction for stage in whole.stages for instruction in stage.instructions):
            for part in without_effect(instruction):
                self.log(f"Note: {part}, on line {instruction.line}, has no effect in Mayfly")
        return list(plans.values())

    def check_inputs(self, step: Step, context: Node) -> None:
        """Get the images that a step reads, and see that the context has the files that it names."""
        inputs: list[tuple[Origin | None, str]] = []
        if isinstance(step, Copy):
            inputs = [(step.origin, path) for path in step.sources if not has_wildcards(path)]
            inputs.append((step.origin, "/"))
        elif isinstance(step, Run):
            inputs = [(mount.origin, mount.source) for mount in step.mounts if mount.shows_source]
        for origin, path in inputs:
            if isinstance(origin, str):
                self.image(origin)
            elif origin is None and not follow(context, split(absolute(path))):
                raise ImageError(self.context.explain_absence(split(absolute(path))))

    def tree(self, origin: Origin | None) -> tuple[Node, Callable[[Names], str]]:
        """Return an origin's root, and what explains that a path is not in it."""
        if origin is None:
            return self.context.tree(), self.context.explain_absence
        place = origin if isinstance(origin, str) else f"the stage of line {origin.start.line}"
        return image_tree(self.layers[origin]), lambda names: f"{joined(names)} is not in {place}"

    def mounted(self, mount: Mount) -> Files:
        """Return the files that a mount shows of its origin."""
        root, explain_absence = self.tree(mount.origin)
        if node := follow(root, split(mount.source)):
            return list(walk(node))
        raise ImageError(explain_absence(split(mount.source)))

    def digest(self, origin: Origin | None, selection: object, select: Callable[[], Files]) -> str:
        """Return the digest of some of an origin's files. An image's are read only the first time."""
        if origin is None:
            return self.context.digest(select())
        key = key_of("digest", self.layers[origin], selection)
        digest = self.store.recall_text(key)
        if not digest:
            digest = content_digest(select())
            self.store.remember_text(key, digest)
        return digest

    def recall(self, key: str) -> list[Layer] | None:
        """Return what a step made in an earlier build, and announce the step if there is such a thing."""
        layers = self.store.recall(key) if self.request.use_cache else None
        if layers is not None:
            self.log(f"{self.heading} (cached)")
        return layers

    def cached(self, key: str, make: Callable[[Draft, BinaryIO], None], layers: list[Layer]) -> list[Layer]:
        """Return the layer of a step that needs no VM."""
        # Two layers of one step would differ in their times, and their builds would share no later step.
        with self.store.alone(key, lambda: None):
            if (known := self.recall(key)) is not None:
                return known
            self.log(self.heading)
            with (
                tempfile.TemporaryDirectory(dir=self.scratch) as folder,
                Path(folder, "spool").open("w+b") as spool,
            ):
                draft = Draft(layers)
                make(draft, spool)
                return self.store.remember(key, draft.to_layers(Path(folder)))

    def make_folder(self, step: MakeFolder, layers: list[Layer]) -> list[Layer]:
        """Do WORKDIR."""

        def make(draft: Draft, _: BinaryIO) -> None:
            exists = follow(draft.root, split(step.path))
            draft.make_folders(split(step.path), (0, 0) if exists else find_owner(draft.root, step.owner))

        return self.cached(key_of("folder", layers, step.path, step.owner), make, layers)

    def copy(self, step: Copy, layers: list[Layer]) -> list[Layer]:
        """Do COPY or ADD."""
        found: list[Source] = []

        def sources() -> list[Source]:
            if not found:
                root, explain_absence = self.tree(step.origin)
                found.extend(find_sources(root, step, explain_absence))
            return found

        def make(draft: Draft, spool: BinaryIO) -> None:
            if not sources() and not step.documents:
                self.log("Nothing matches, so nothing is copied")
            copy_sources(draft, step, sources(), spool)

        selection = step.sources, step.exclusions, step.keeps_parents
        digest = self.digest(step.origin, selection, lambda: listed(sources()))
        documents = [(document.name, document.text) for document in step.documents]
        facts = digest, documents, step.destination, step.owner, step.mode, step.unpacks
        return self.cached(key_of("copy", layers, *facts), make, layers)

    def mount_facts(self, mount: Mount) -> object:
        """Return what a step's result owes to a mount. What a cache holds must not matter."""
        digest = mount.shows_source and self.digest(mount.origin, mount.source, lambda: self.mounted(mount))
        return dataclasses.astuple(dataclasses.replace(mount, origin=None)), digest

    def run(self, step: Run, layers: list[Layer]) -> list[Layer]:
        """Do RUN.

        A step can be denied a connection and still succeed, as `apt-get update` does. Such a result is good
        only for builds that allow the same. A denial on loopback is not even seen unless some port there is
        allowed, so a result made with none is good only for builds that allow none.
        """
        facts = step.command, step.environment, step.user, step.workdir, step.has_network
        key = key_of("run", layers, *facts, [self.mount_facts(mount) for mount in step.mounts])
        limits = self.request.limits
        denied_key = f"{key} denied under {sorted(limits.allow)} {sorted(limits.allow_private)}"
        own_key = key if limits.allows_loopback else f"{key} without loopback"
        with self.store.alone(key, lambda: self.log("Waiting for another build that is at the same step")):
            for known in dict.fromkeys([key, own_key]):
                if (made := self.recall(known)) is not None:
                    return made
            if (made := self.recall(denied_key)) is not None:
                wanted = (self.store.recall_text(denied_key) or "").splitlines()
            else:
                self.log(self.heading)
                with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
                    made, wanted = self.runner.run(step, layers, Path(folder))
                    made = self.store.remember(denied_key if wanted else own_key, made)
                if wanted:
                    self.store.remember_text(denied_key, "\n".join(wanted))
        if wanted:
            self.log(f"Warning: the step was denied the network. To let it connect, add: {' '.join(wanted)}")
            self.wanted += wanted
        return made

    def do(self, step: Step, layers: list[Layer]) -> list[Layer]:
        """Return the layer that a step adds, or none."""
        if isinstance(step, MakeFolder):
            return self.make_folder(step, layers)
        if isinstance(step, MakeVolumes):
            paths = step.paths
            return self.cached(
                key_of("volumes", layers, paths), lambda draft, _: draft.make_volumes(paths), layers
            )
        if isinstance(step, Copy):
            return self.copy(step, layers)
        try:
            return self.run(step, layers)
        except StepError as error:
            raise StepError(error.status, list(dict.fromkeys(self.wanted + error.wanted))) from None


def build(store: Store, scratch: Path, request: Request) -> Manifest:
    """Build an image, with a scratch folder from `store.working`, and return it for the caller to save.

    A failure is an ImageError. One that a line caused is a `syntax.LineError`, whose cause is a
    `trial.StepError` if a command failed.
    """
    work = Build(store, scratch, request)
    plans = work.plan()
    number, count = 0, sum(1 + len(plan.steps) for plan in plans)
    for plan in plans:
        number += 1
        request.log(f"[{number}/{count}] {shown(plan.stage.start.text)}")
        layers = list(work.layers[plan.stage.base])
        for step in plan.steps:
            number += 1
            work.heading = f"[{number}/{count}] {shown(' '.join(step.instruction.text.split()))}"
            with step.instruction.blamed():
                layers += work.do(step, layers)
        work.layers[plan.stage] = layers
    if not layers:
        raise ImageError("the Dockerfile puts no file into the image")
    manifest = dataclasses.replace(plans[-1].settings, layers=fit_layers(store, layers, scratch))
    settle_user(manifest)
    attach_known_runner(store, manifest, scratch, use_cache=request.use_cache)
    return manifest
