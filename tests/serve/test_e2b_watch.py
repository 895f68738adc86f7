"""Watching folders, as a stream and by polling."""

import e2b
import pytest
from serve.harness import Box, eventually
from serve.streams import rpc, stream

CHANGES = """
cd w; mkdir -p a/b; echo 1 > a/b/deep; echo 1 > 'é x'; echo 2 >> 'é x'; chmod 600 'é x'; mv 'é x' a/moved
mv a z; echo 2 >> z/moved; cat z/moved; mv z/moved ../outside; echo 3 >> ../outside; rm -r z; mkdir last
"""
EVENTS = (
    "create a, create a/b, create a/b/deep, write a/b/deep, create é x, write é x, chmod é x, rename é x, "
    "create a/moved, rename a, create z, write z/moved, rename z/moved, remove z/b/deep, remove z/b, "
    "remove z, create last"
)


def watch(sandbox, path, **options):
    """Returns the handle, and a function that gives all the events so far."""
    events = []
    if not isinstance(sandbox, e2b.Sandbox):
        return sandbox.files.watch_dir(path, events.append, **options), lambda: events
    handle = sandbox.files.watch_dir(path, **options)
    return handle, lambda: events.extend(handle.get_new_events()) or events


def call(box, method, **message):
    return rpc(box, f"filesystem.Filesystem/{method}", **message)


def poll(box, watcher):
    events = call(box, "GetWatcherEvents", **watcher).json["events"]
    return [f"{each['type'][11:].lower()} {each['name']}" for each in events]


@pytest.mark.parametrize("recursive", [False, True])
def test_each_change_is_told_in_order(sandbox, recursive):
    sandbox.files.make_dir("w")
    handle, events = watch(sandbox, "w", recursive=recursive)
    sandbox.commands.run(CHANGES)
    eventually(lambda: events() and events()[-1].name == "last")
    told = [f"{each.type.value} {each.name}" for each in events()]
    told = [each for before, each in zip(["", *told], told, strict=False) if each != before]
    assert told == [each for each in EVENTS.split(", ") if recursive or "/" not in each]
    assert not any(each.entry for each in events())
    handle.stop()


def test_events_may_have_entries(sandbox):
    sandbox.files.write("w/gone", "")
    handle, events = watch(sandbox, "w", include_entry=True)
    sandbox.files.write("w/new", "123", metadata={"a": "b"})
    sandbox.files.remove("w/gone")
    eventually(lambda: events() and events()[-1].name == "gone")
    *_, changed, removed = events()
    assert (changed.entry.path, changed.entry.size) == ("/home/user/w/new", 3)
    assert (changed.entry.metadata, changed.entry.owner, removed.entry) == ({"a": "b"}, "user", None)
    handle.stop()


def test_only_a_folder_can_be_watched(sandbox):
    with pytest.raises(e2b.FileNotFoundException):
        watch(sandbox, "missing")
    with pytest.raises(e2b.InvalidArgumentException, match="Not a directory"):
        watch(sandbox, "/etc/passwd")


@pytest.mark.parametrize(
    ("code", "last"), [("os.rmdir('w')", "remove ."), ("os.rename('w', 'x')", "rename .")]
)
def test_the_end_of_the_folder_is_the_last_event(server, code, last):
    box = server.create()
    box.value("import os; os.mkdir('w')")
    watcher = call(box, "CreateWatcher", path="w").json
    box.value(f"os.chmod('w', 0o700); {code}; os.makedirs('w/new'); os.makedirs('x/new')")
    assert poll(box, watcher) == ["chmod .", last]


def test_a_polled_watcher_lasts_through_a_restart_and_a_fork(serve):
    server = serve()
    box = server.create()
    watcher = call(box, "CreateWatcher", path="/", recursive=True).json
    box.value("import os; os.mkdir('/tmp/before')")
    assert server.stop() == 0
    server.start()
    copy = Box(server, box.control("fork", {}).json[0]["sandbox"])
    for each in (box, copy):
        each.value(f"os.mkdir('/tmp/{each.id}')")
        assert poll(each, watcher) == ["create tmp/before", f"create tmp/{each.id}"]
    assert poll(box, watcher) == []
    assert call(box, "RemoveWatcher", **watcher).status == 200
    for gone in (watcher, {"watcherId": "?"}, {}):
        assert [call(box, each, **gone).status for each in ("GetWatcherEvents", "RemoveWatcher")] == [
            404,
            404,
        ]


def test_no_event_is_lost_in_silence(server):
    box = server.create()
    flood = "import os\nfor n in range({}): os.mkdir(f'{{n:0200}}'); os.rmdir(f'{{n:0200}}')"
    watcher = call(box, "CreateWatcher", path="").json
    box.value(flood.format(10000))
    assert poll(box, watcher) == [f"{kind} {n:0200}" for n in range(10000) for kind in ("create", "remove")]
    box.value(flood.format(11000))
    for _ in range(2):
        assert "has lost events" in call(box, "GetWatcherEvents", **watcher).json["message"]

    messages = stream(box, "filesystem.Filesystem/WatchDir", {"path": "", "recursive": True})
    assert next(messages) == {"start": {}}
    box.value("for _ in range(30): os.mkdir('x' * 200); os.chdir('x' * 200)")
    assert "has lost events" in list(messages)[-1]["error"]["message"]


def test_a_stream_leaves_no_watcher_behind(server):
    box = server.create()
    for _ in range(126):
        assert call(box, "CreateWatcher", path="").status == 200
    headers = {"Keepalive-Ping-Interval": "1"}
    left, cut = (stream(box, "filesystem.Filesystem/WatchDir", {}, headers) for _ in range(2))
    assert [next(left), next(cut), next(cut)] == [{"start": {}}, {"start": {}}, {"keepalive": {}}]
    assert "at most 128 watchers" in call(box, "CreateWatcher", path="").json["message"]
    left.close()
    eventually(lambda: call(box, "CreateWatcher", path="").status == 200)
    assert (box.control("pause").status, box.control("connect").status) == (204, 201)
    assert "paused" in list(cut)[-1]["error"]["message"]
    assert [call(box, "CreateWatcher", path="").status for _ in range(2)] == [200, 429]
