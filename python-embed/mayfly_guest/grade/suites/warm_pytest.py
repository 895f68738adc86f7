"""The module that the template for pytest's tests preloads. It starts pytest's session and rehearses a job.

It never fails to load, which would count as Mayfly's fault. `fault` says why the image's pytest is of no use.
"""

from __future__ import annotations

import os
import sys
from types import ModuleType

from .plan import make_plans
from .tally import Tally

# CPython specialises an instruction once it has run a few times.
REHEARSALS = 4

fault: Exception | None = None


def _rehearse() -> None:
    from . import with_pytest

    with open(os.path.join(os.path.dirname(__file__), "warm_pytest_sample.py"), "rb") as file:
        text = file.read()
    for number in range(REHEARSALS):
        plan, _ = make_plans(None, [text], "", has_pytest=True)
        module = ModuleType("rehearsal")
        module.__file__ = f"/home/user/rehearsal_{number}.py"  # its fixtures are for this file alone
        exec(plan.steps[0][0], vars(module))
        tally = Tally(False, plan.endings)
        with_pytest.run(tally, module)
        if tally.counts()[:2] != module.EXPECTED_COUNTS:
            raise RuntimeError(f"it passed and ran {tally.counts()[:2]} of the tests of a rehearsal")
    for name in ("last_type", "last_value", "last_traceback", "last_exc"):
        vars(sys).pop(name, None)


try:
    _rehearse()
except Exception as error:
    fault = error
