"""Starts the portable runner: `python3 -u /.mayfly/runner.py`, followed by what messages.h says.

Python compiles this file at every start, so it only finds the two packages beside it. Their folder does not
stay on the module path.
"""

import os
import sys

startup_modules = frozenset([*sys.modules, *sys.builtin_module_names])
writes_bytecode = not sys.dont_write_bytecode
sys.dont_write_bytecode = True  # a runner that is root would leave files all over the image

folder = os.path.dirname(__file__)
if not getattr(sys.flags, "safe_path", False):
    del sys.path[0]
sys.path.insert(0, folder)
__import__("mayfly_guest")
relaunch = __import__("mayfly_runner.relaunch").relaunch
del sys.path[0], sys.path_importer_cache[folder]

arguments = relaunch.with_fixed_hashes(sys.argv[1:])
__import__("mayfly_runner.main").main.main(arguments, startup_modules, writes_bytecode)
