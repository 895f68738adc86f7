"""What the tests of templates share: a server with its own images, and builds with or without a client."""

import io
import json
import tarfile
from urllib.parse import urlsplit

import pytest
from e2b import Template
from serve.harness import Server, eventually


@pytest.fixture(scope="module")
def module_server(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("templates")
    started = Server(command, folder, environment={"MAYFLY_HOME": str(folder / "home")})
    yield started
    started.close()


@pytest.fixture
def builder(module_server, aim):
    """A server whose build cache no other file of tests has used."""
    yield aim(module_server)
    module_server.kill_all()


@pytest.fixture
def serve_builder(serve, tmp_path):
    """serve_builder(*flags) starts a server, with an empty store of images, for this test alone."""
    return lambda *flags, **more: serve(*flags, environment={"MAYFLY_HOME": str(tmp_path / "home"), **more})


def on_python(context="."):
    return Template(file_context_path=context).from_image("python")


def build(template, name, **options):
    """Returns what the client knows of the build, and the log."""
    log = []
    info = Template.build(template, name, on_build_logs=lambda entry: log.append(entry.message), **options)
    return info, log


def archive_of(*members):
    """Each member is a name and a content, or a TarInfo."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as tar:
        for member in members:
            if isinstance(member, tarfile.TarInfo):
                tar.addfile(member)
            else:
                info = tarfile.TarInfo(member[0])
                info.size = len(member[1])
                tar.addfile(info, io.BytesIO(member[1]))
    return data.getvalue()


def step(kind, *arguments, **more):
    return {"type": kind, "args": list(arguments), **more}


class Build:
    """A build, without E2B's client."""

    def __init__(self, server, name, **fields):
        reply = server.call("POST", "/v3/templates", {"name": name, **fields})
        assert reply.status == 202, reply.body
        self.server, self.template, self.id = server, reply.json["templateID"], reply.json["buildID"]
        self.path = f"/templates/{self.template}/builds/{self.id}"

    def offer(self, name):
        reply = self.server.call("GET", f"/templates/{self.template}/files/{name}")
        assert (reply.status, reply.json["present"]) == (201, False)
        return urlsplit(reply.json["url"]).path

    def upload(self, name, archive):
        assert self.server.call("PUT", self.offer(name), archive, {"X-API-Key": None}).status == 200
        return self

    def start(self, *steps, **fields):
        body = {"fromImage": "python", "steps": list(steps), **fields}
        reply = self.server.call("POST", f"/v2{self.path}", json.dumps(body))
        assert reply.status == 202, reply.body
        return self

    def status(self, query=""):
        return self.server.call("GET", f"{self.path}/status{query}").json

    def log(self):
        entries = []
        while page := self.status(f"?logsOffset={len(entries)}")["logEntries"]:
            entries += page
        return [entry["message"] for entry in entries]

    def end(self):
        """Waits, and returns the reason why it failed, or None."""
        eventually(lambda: self.status()["status"] in ("ready", "error"))
        return self.status().get("reason")


def holding(node, name, word, **fields):
    """Builds a template whose file /word holds the word."""
    made = Build(node, name).upload("h", archive_of(("word", word.encode())))
    assert made.start(step("COPY", "word", "/word", filesHash="h"), **fields).end() is None
    return made


def word_of(node, template, path="/word"):
    box = node.create(templateID=template)
    word = box.call("GET", f"/files?path={path}").body.decode()
    box.kill()
    return word
