"""Acting as any of a sandbox's users, and what a file's entry says of its owner and its metadata."""

import e2b
import pytest
from serve.streams import rpc

WHO = 'echo $(id -u) $(id -G) "$HOME" $USER $LOGNAME "$PWD"'


def add_user(sandbox):
    sandbox.commands.run(
        "echo 'ann:x:1234:2345:Ann:/srv/ann s:/bin/sh' >> /etc/passwd; install -d -o 1234 '/srv/ann s'\n"
        "printf 'own:x:2345:\\ncrew:x:3000:user,ann\\nothers:x:3001:anna,joann\\n' >> /etc/group",
        user="root",
    )


def test_commands_run_as_any_user(sandbox):
    run = sandbox.commands.run
    with pytest.raises(e2b.AuthenticationException, match="invalid username: 'ann'"):
        run("true", user="ann")
    add_user(sandbox)
    for name in ("ann", "1234"):
        assert run(WHO, user=name).stdout == "1234 2345 3000 /srv/ann s ann ann /srv/ann s\n"
    for name in (None, "user"):
        assert run(WHO, user=name).stdout == "1000 1000 3000 /home/user user user /home/user\n"
    assert run(WHO, user="root").stdout == "0 0 /root root root /root\n"
    assert run("echo $HOME; pwd", user="ann", cwd="/tmp", envs={"HOME": "/x"}).stdout == "/x\n/tmp\n"
    assert run("pwd", user="nobody").stdout == "/\n"
    with pytest.raises(e2b.CommandExitException, match="Permission denied"):
        run("touch /home/user/hers", user="ann")
    with pytest.raises(e2b.InvalidArgumentException, match="cwd '/srv/ann s/none' does not exist"):
        run("true", user="ann", cwd="none")
    with pytest.raises(e2b.InvalidArgumentException, match="cannot enter cwd '/root': Permission denied"):
        run("true", user="ann", cwd="/root")


def test_a_terminal_belongs_to_its_user(server):
    sandbox = e2b.Sandbox.create()
    add_user(sandbox)
    terminal, shown = sandbox.pty.create(e2b.PtySize(rows=9, cols=99), user="ann"), bytearray()
    sandbox.pty.send_stdin(terminal.pid, b"echo $(id -un):$(stat -c %U $(tty)) > /dev/tty; exit\n")
    terminal.wait(on_pty=shown.extend)
    assert b"ann:ann" in shown


def test_a_user_may_be_in_many_groups(server):
    sandbox = e2b.Sandbox.create()
    groups = "".join(f"g{n}:x:{n}:nobody\n" for n in range(2000, 3024))
    sandbox.files.write("/etc/group", groups, user="root")
    with pytest.raises(e2b.InvalidArgumentException, match="more than 1024 groups"):
        sandbox.commands.run("true", user="nobody")
    sandbox.files.write("/etc/group", groups.partition("\n")[2], user="root")
    assert len(sandbox.commands.run("id -G", user="nobody").stdout.split()) == 1024


@pytest.mark.parametrize(
    "damage", ["rm $0", "rm $0; mkfifo $0", "seq 400000 > $0", "head -c 99999 /bin/sh > $0"]
)
def test_broken_accounts_do_not_lock_the_usual_users_out(server, damage):
    sandbox = e2b.Sandbox.create()
    sandbox.commands.run(f"for f in /etc/group /etc/passwd; do sh -c '{damage}' $f; done", user="root")
    assert (sandbox.files.get_info("/").owner, sandbox.files.get_info("/home/user").owner) == ("root", "1000")
    with pytest.raises(Exception, match="/etc/passwd"):
        sandbox.files.list("/", user="nobody")
    sandbox.files.remove("/etc/passwd")
    assert [sandbox.commands.run("id -u", user=each).stdout for each in ("user", "root")] == ["1000\n", "0\n"]


def test_files_are_made_anywhere_and_belong_to_the_user(sandbox):
    files = sandbox.files
    add_user(sandbox)

    def owner(path):
        return f"{files.get_info(path).owner}:{files.get_info(path).group}"

    assert files.write("~/a/b", "hers", user="ann").path == "/srv/ann s/a/b"
    files.make_dir("/project/inner")
    files.rename("a/b", "/opt/new/b", user="ann")
    assert [owner(each) for each in ("/srv/ann s/a", "/opt/new", "/opt/new/b")] == ["ann:own"] * 3
    files.write("/opt/new/b", "root's", user="root")
    assert (owner("/opt/new/b"), owner("/project")) == ("ann:own", "user:user")
    files.write("/opt/new/b", "mine")
    assert sandbox.commands.run("echo ! >> /opt/new/b; cat /opt/new/b").stdout == "mine!\n"
    sandbox.commands.run("chown 77:78 /opt/new/b", user="root")
    assert owner("/opt/new/b") == "77:78"
    for attempt in (
        files.read,
        files.get_info,
        files.list,
        lambda path, user: files.write(path, "", user=user),
    ):
        with pytest.raises(e2b.AuthenticationException, match="invalid username"):
            attempt("/tmp/x", user="bob")


def test_entries_of_links_and_odd_files(sandbox):
    sandbox.files.write("d/file", "12345", metadata={"a": "b"})
    sandbox.commands.run(
        "cd d; chmod 4750 file; ln -s file one; ln -s one two; ln -s no lost; mkfifo -m 600 pipe"
    )
    assert [
        (each.name, each.type.value, each.mode, each.permissions, each.symlink_target, each.metadata)
        for each in sandbox.files.list("d")
    ] == [
        ("file", "file", 0o750, "urwxr-x---", None, {"a": "b"}),
        ("lost", "symlink", 0o777, "Lrwxrwxrwx", "no", None),
        ("one", "file", 0o750, "Lrwxrwxrwx", "/home/user/d/file", {"a": "b"}),
        ("pipe", "file", 0o600, "prw-------", None, None),
        ("two", "file", 0o750, "Lrwxrwxrwx", "/home/user/d/file", {"a": "b"}),
    ]


def test_metadata_is_a_files_extended_attributes(sandbox):
    files = sandbox.files
    assert files.write("f", "1", metadata={"Who": 'a "b"', "none": ""}).metadata == {
        "who": 'a "b"',
        "none": "",
    }
    assert sandbox.run_code("import os; os.getxattr('f', 'user.e2b.who')").text == "b'a \"b\"'"
    added = {"user.e2b.é": "é\0".encode(), "user.e2b.bytes": b"\xff", "user.other": b"kept"}
    large = "for n in range(3): os.setxattr('f', f'user.e2b.{n}', b'x' * 60000)"
    assert not sandbox.run_code(f"for item in {added}.items(): os.setxattr('f', *item)\n{large}").error
    expected = {"who": 'a "b"', "none": "", "é": "é\0"} | dict.fromkeys("012", "x" * 60000)
    assert files.rename("f", "g").metadata == expected
    files.write("g", "2", metadata={"new": "1"}, use_octet_stream=True)
    assert files.get_info("g").metadata == {"new": "1"}
    assert files.write("g", "3").metadata is None
    assert sandbox.run_code("os.listxattr('g')").text == "['user.other']"


def test_an_upload_that_is_refused_leaves_the_old_metadata(server):
    box = server.create(mayfly={"memory_mib": 16})
    assert box.call("POST", "/files?path=f", b"old", {"X-Metadata-A": "b"}).status == 200
    for headers in ({"X-Metadata-A": "é"}, {"X-Metadata-" + "k" * 247: "v"}, {"X-Metadata-A": "v" * 4087}):
        assert "invalid metadata" in box.call("POST", "/files?path=f", b"new", headers).json["message"]
    assert box.call("POST", "/files?path=f", bytes(20 << 20), {"X-Metadata-A": "c"}).status == 507
    entry = rpc(box, "filesystem.Filesystem/Stat", path="f").json["entry"]
    assert (entry["size"], entry["metadata"]) == (3, {"a": "b"})
    assert box.call("POST", "/files?path=f", b"new", {"X-Metadata-" + "k" * 246: "v" * 3841}).status == 200
