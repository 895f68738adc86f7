"""With --strict, the solution runs in one VM and its tests in another. The host carries calls between them.

The rule is that the solution's VM never sees an expected value, and never decides a comparison with one.
`serve` shares its VM with the sample, so no verdict may depend on its honesty. `connect` runs in a VM with
none of the sample's code, and everything under it treats each answer as hostile.

    wire.py            The messages. It copies values with containers.py, attributes.py, tables.py, library.py
                       and errors.py.
    plain_calls.py     A short cut for calls with plain data. literals.py and secrets.py find those that
                       can cross together.
    solution_side.py   What the solution's VM answers.
    test_side.py       What the test's VM gives, and lets the solution do.
    handles.py         What a test may do with the solution's objects, with outlines.py and coroutines.py.
    names.py           Which of the solution's names the test sees, with lookalikes.py.
    stage.py           The patches, seeds and files that a test sets up, with patches.py and passed_files.py.
    notices.py         The solution's warnings and log records.
    shared_input.py    The stdin that both sides read.
    hints.py           What a failure's message says of these rules.
"""

from .names import connect
from .rehearsal import rehearse
from .shared_input import start as share_input
from .solution_side import serve

__all__ = ["connect", "serve", "share_input"]

rehearse()
