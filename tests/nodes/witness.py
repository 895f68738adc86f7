"""Sandboxes that show whether a restart was noticed, used through E2B's client."""

import contextlib
import hashlib
import threading

import httpx
from e2b_code_interpreter import Sandbox
from serve.harness import eventually


class Witness:
    """Has a variable, a file and a running web server."""

    def __init__(self, node):
        prefix = hashlib.sha256(node.name.encode()).hexdigest()[:8]
        while not (sandbox := Sandbox.create(timeout=3600)).sandbox_id.startswith(prefix):
            sandbox.kill()
        self.sandbox, self.rounds, self.errors = sandbox, 0, []
        sandbox.run_code("rounds = 0")
        sandbox.files.write("rounds", "0")
        handle = sandbox.commands.run("exec python3 -m http.server 8000", background=True, timeout=0)
        handle.disconnect()
        self.pid = handle.pid
        eventually(lambda: self.fetch().status_code == 200)

    def fetch(self):
        return httpx.get(f"https://{self.sandbox.get_host(8000)}/rounds", timeout=60)

    def check(self):
        """One round, of six calls, which finds all that the last one left."""
        assert self.fetch().text == str(self.rounds)
        assert self.sandbox.commands.run(f"kill -0 {self.pid} && cat rounds").stdout == str(self.rounds)
        assert self.sandbox.is_running()
        self.sandbox.set_timeout(3600)
        assert self.sandbox.run_code("rounds += 1; rounds").text == str(self.rounds + 1)
        self.rounds += 1
        self.sandbox.files.write("rounds", str(self.rounds))

    @contextlib.contextmanager
    def in_steady_use(self, pause_s=0.0):
        ended = threading.Event()

        def use():
            while not ended.wait(pause_s):
                try:
                    self.check()
                except Exception as error:
                    self.errors.append(repr(error))

        thread = threading.Thread(target=use)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()

    def await_rounds(self, count):
        goal = self.rounds + count
        eventually(lambda: self.errors or self.rounds >= goal, 300)
