"""The Connect protocol without E2B's client, and a terminal that tests can type on."""

import base64
import contextlib
import json
import re
import struct


def envelope(*messages):
    texts = [json.dumps(message).encode() for message in messages]
    return b"".join(struct.pack(">BI", 0, len(text)) + text for text in texts)


def rpc(box, method, **message):
    return box.call("POST", f"/{method}", message)


def stream(box, method, message, headers=()):
    """The messages of the answer, as they come. The last is the one that ends the stream."""
    connection = box.server.send("POST", f"/{method}", envelope(message), box.headers | dict(headers))
    with contextlib.closing(connection):
        response = connection.getresponse()
        while header := response.read(5):
            yield json.loads(response.read(struct.unpack(">BI", header)[1]))


def start(box, program, *arguments, **members):
    return stream(box, "process.Process/Start", {"process": {"cmd": program, "args": arguments}, **members})


class Screen:
    """Follows a command's output."""

    def __init__(self, box, messages):
        self.box, self.messages, self.seen, self.position = box, messages, "", 0
        first = next(messages)
        assert "event" in first, first
        self.name = first["event"]["start"]

    @classmethod
    def open(cls, box, **members):
        size = {"rows": 24, "cols": 200}
        return cls(box, start(box, "/bin/bash", "-i", "-l", pty={"size": size}, **members))

    @classmethod
    def attach(cls, box, name):
        return cls(box, stream(box, "process.Process/Connect", {"process": name}))

    def act(self, method, **message):
        reply = rpc(self.box, f"process.Process/{method}", process=self.name, **message)
        assert reply.status == 200, reply.body
        return self

    def type(self, keys):
        return self.act("SendInput", input={"pty": base64.b64encode(keys.encode()).decode()})

    def resize(self, rows, columns):
        return self.act("Update", pty={"size": {"rows": rows, "cols": columns}})

    def take(self):
        event = next(self.messages).get("event")
        assert event and "keepalive" not in event, self.seen
        self.seen += b"".join(map(base64.b64decode, event.get("data", {}).values())).decode(errors="replace")
        return event

    def expect(self, pattern):
        """Wait for output that matches, after what the last call matched."""
        while not (found := re.compile(pattern).search(self.seen, self.position)):
            self.take()
        self.position = found.end()
        return self

    def end(self):
        while "end" not in (event := self.take()):
            pass
        return event["end"]
