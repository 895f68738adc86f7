"""A server with a keys file, and a view of it for each key."""

import copy
import json
import signal

from serve.harness import Server, eventually

USUAL = {"alice": {}, "bob": {}, "root": {"role": "admin"}, "scraper": {"role": "metrics"}}


def key_of(name):
    return f"e2b_{name.encode().hex():0<40}"


def keys_text(grants):
    rows = ({"name": name, "key": key_of(name), **more} for name, more in grants.items())
    return "".join(json.dumps(row) + "\n" for row in rows)


class Team(Server):
    """Its own calls are root's. `team["alice"]` makes the same calls with her key."""

    def __init__(self, command, folder, *flags, grants=USUAL, **options):
        folder.mkdir(exist_ok=True)
        self.keys = folder / "keys"
        self.keys.write_text(keys_text(grants))
        super().__init__(command, folder, "--keys", self.keys, *flags, key=key_of("root"), **options)

    def __getitem__(self, name):
        return with_key(self, key_of(name))

    def reload(self, text):
        """Replace the file, send SIGHUP, and return what the server then says."""
        said = len(self.stderr)
        self.keys.write_text(text if isinstance(text, str) else keys_text(text))
        self.process.send_signal(signal.SIGHUP)
        eventually(lambda: "keys" in self.stderr[said:])
        self.call("GET", "/health")  # which is answered only once all of it has been said
        return self.stderr[said:]

    def of(self, name, metric):
        """One key's part of a metric."""
        return self.metric(f'key_{metric}{{key="{name}"')


def with_key(server, key):
    view = copy.copy(server)
    view.key = key
    return view
