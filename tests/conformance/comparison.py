"""Counts the cases that pass on the host, and those of them that do not pass in the guest."""

from collections import defaultdict
from dataclasses import dataclass

from .sides import Outcome

NAMES_SHOWN = 3


@dataclass
class Comparison:
    """One module: how many cases count, and why each that was lost did not pass in the guest."""

    module: str
    counted: int
    lost: dict[str, str]

    def describe(self) -> str:
        """Return the lost cases, grouped by the last line of their reasons."""
        groups = defaultdict(list)
        for name, reason in self.lost.items():
            last_line = reason.rstrip("-\n").rpartition("\n")[2]
            groups[last_line[:160]].append(".".join(name.split(".")[-2:]))
        lines = [f"{self.module}: {len(self.lost)} of {self.counted}"]
        for reason, names in groups.items():
            more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
            lines.append(f"    {', '.join(names[:NAMES_SHOWN])}{more}: {reason}")
        return "\n".join(lines)


def compare(module: str, host: Outcome, guest: Outcome) -> Comparison:
    """A case that the guest skipped, never reached, or ran in a module that crashed or hung is lost."""
    counted = [name for name, reason in host.cases.items() if not reason]
    reasons = {name: guest.cases.get(name, guest.ending or "it was not run") for name in counted}
    return Comparison(module, len(counted), {name: reason for name, reason in reasons.items() if reason})
