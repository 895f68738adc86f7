"""Headless Chromium, driven by its DevTools protocol over a pair of pipes. It can resolve no name."""

import itertools
import json
import subprocess

from serve.harness import eventually

FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1000,1100",
    "--remote-debugging-pipe",
]


class Browser:
    def __init__(self, program, profile, *flags):
        # Chromium takes commands on descriptor 3, and answers on 4.
        self.process = subprocess.Popen(
            [
                "sh",
                "-c",
                'exec "$@" 3<&0 4>&1 >&2',
                "sh",
                program,
                *FLAGS,
                *flags,
                f"--user-data-dir={profile}",
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.numbers, self.pending, self.session = itertools.count(1), b"", {}
        target = self.ask("Target.createTarget", url="about:blank")
        self.session = self.ask("Target.attachToTarget", flatten=True, **target)

    def ask(self, method, **params):
        number = next(self.numbers)
        self.process.stdin.write(
            json.dumps({"id": number, "method": method, "params": params, **self.session}).encode() + b"\0"
        )
        self.process.stdin.flush()
        while True:
            while b"\0" not in self.pending:
                more = self.process.stdout.read1()
                assert more, "the browser has exited"
                self.pending += more
            text, _, self.pending = self.pending.partition(b"\0")
            if (reply := json.loads(text)).get("id") == number:
                assert "error" not in reply, reply
                return reply["result"]

    def evaluate(self, expression):
        reply = self.ask("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def open(self, url):
        self.ask("Page.navigate", url=url)
        eventually(lambda: self.evaluate("document.title === 'Mayfly' && document.readyState === 'complete'"))

    def close(self):
        """Chromium exits when its pipe closes."""
        try:
            self.process.communicate(timeout=60)
        finally:
            self.process.kill()
