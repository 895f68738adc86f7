"""Runs in the guest for SandboxFusion's other languages, as `python -c LAUNCHER LANGUAGE SCRIPT`."""

import importlib
import os
import signal
import sys

language, script = sys.argv[1:]
if language == "bash":
    # Python ignores this signal, and a pipeline relies on it.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv("/bin/bash", ["bash", script])
sys.exit(importlib.import_module("pytest").main([script]))
