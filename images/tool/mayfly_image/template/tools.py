"""The programs that E2B adds to every template, on which tasks may rely."""

from collections.abc import Callable
from pathlib import Path

from ..manifest import Manifest
from ..programs import find_program
from ..trial import StepError
from ..view import View
from .log import BuildLog

# Each with its package.
TOOLS = {name: name for name in ("bash", "curl", "git", "jq", "less", "socat", "sudo")}
TOOLS |= {"ss": "iproute2", "pgrep": "procps"}
MANAGERS = ("apt-get", "apk", "dnf", "microdnf", "yum")


def script(name: str) -> str:
    """Return the text of one of this folder's shell scripts, which run in the guest."""
    return Path(__file__).with_name(name).read_text()


def install_tools(
    manifest: Manifest, log: BuildLog, run_as_root: Callable[[list[str]], None], *, has_network: bool
) -> None:
    """Install the tools that an image lacks. If that cannot be done, say why, and let the build go on."""
    view = View(manifest.layers)
    missing = [tool for tool in TOOLS if not find_program(view, manifest, tool)]
    if not missing:
        return
    cause = "this server allows no network (see its --allow)"
    if not any(find_program(view, manifest, manager) for manager in MANAGERS):
        cause = "the image has no package manager that Mayfly knows"
    elif has_network:
        log.say(f"Installing {', '.join(missing)}, which E2B adds to every template")
        packages = [TOOLS[tool] for tool in missing] + ["ca-certificates"]
        try:
            log.level = "debug"
            return run_as_root(["/bin/sh", "-c", script("tools.sh"), "sh", *packages])
        except StepError as error:
            cause = f"the package manager ended with status {error.status}"
            cause += f". To let it connect, start the server with {' '.join(error.wanted)}" * bool(
                error.wanted
            )
        finally:
            log.level = "info"
    return log.warn(
        f"E2B adds {', '.join(missing)} to every template. This one will lack them, since {cause}"
    )
