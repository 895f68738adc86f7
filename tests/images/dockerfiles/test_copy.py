"""COPY, ADD and the context."""

import io
import os
import subprocess
import tarfile

import pytest


def archive(members, compression=""):
    """Each member is a name, a content, and fields of its header."""
    result = io.BytesIO()
    with tarfile.open(fileobj=result, mode=f"w:{compression}") as tar:
        for name, content, fields in members:
            header = tarfile.TarInfo(name)
            header.size = len(content)
            for field, value in fields.items():
                setattr(header, field, value)
            tar.addfile(header, io.BytesIO(content))
    return result.getvalue()


def paths(site, folder):
    return [line.split()[0] for line in site.listing(folder)]


def test_sources_and_destinations(site):
    site.write(
        {"a.txt": "a", "b.txt": "b", ".c.txt": "c", "two words": "", "d/run": ("", 0o750), "d/e/f": ""}
    )
    (site.context / "d/link").symlink_to("../a.txt")
    os.utime(site.context / "a.txt", (0, 1234567890))
    site.build(
        """
        FROM python
        WORKDIR /t
        ARG name=a.txt
        COPY $name renamed
        COPY a.txt .
        COPY ["two words", "/t/json/"]
        COPY d d
        COPY --link b.txt d
        COPY *.txt none* d/?/[e-g] ../t/many/
        COPY d/link followed
        COPY --exclude=e --exclude=l* d some
        COPY --parents d/e/f d/./**/f parents/
        """
    )
    assert paths(site, "/t") == [
        *("a.txt", "d", "d/b.txt", "d/e", "d/e/f", "d/link", "d/run", "followed", "json", "json/two"),
        *("many", "many/.c.txt", "many/a.txt", "many/b.txt", "many/f"),
        *("parents", "parents/d", "parents/d/e", "parents/d/e/f", "parents/e", "parents/e/f"),
        *("renamed", "some", "some/run"),
    ]
    facts = site.shell("stat -c '%F %a' d/run followed; readlink d/link; stat -c %Y renamed")
    assert facts == ["regular empty file 750", "regular file 644", "../a.txt", "1234567890"]


def test_owners_and_modes(site):
    site.write({"d/file": "", "d/sub/run": ("", 0o700)})
    site.build(
        """
        FROM python AS first
        RUN mkdir -m 710 /t /t/old && chown 5:6 /t/old && touch /own && chown 3:4 /own && chmod 2755 /own
        COPY --chown=user d/file /t/new/deep/
        COPY --chown=7 --chmod=600 d/file /t/old/
        COPY --chown=user:nogroup --chmod=u+x,go=rX d /t/old
        RUN ln /own /same
        FROM first
        COPY --from=first /own /same /t/
        """
    )
    assert site.listing("/t") == [
        *("new d 755 1000:1000", "new/deep d 755 1000:1000", "new/deep/file f 644 1000:1000"),
        *("old d 710 5:6", "old/file f 744 1000:65534", "old/sub d 755 1000:65534"),
        *("old/sub/run f 755 1000:65534", "own f 2755 3:4", "same f 2755 3:4"),
    ]
    assert site.shell("stat -c '%a %h' /t/own; stat -c %a /t /tmp") == ["2755 1", "710", "1777"]


def test_the_destination_follows_the_images_links(site):
    site.write({"tool": "new\n", "root/bin/other": ""})
    site.build(
        """
        FROM python
        RUN mkdir /real && ln -s ../../../real /up && ln -s /real/file /to-file && ln -s /not/yet /dangling
        COPY tool /bin/
        COPY root /
        COPY tool /up
        COPY tool /to-file
        COPY tool /dangling/
        """
    )
    assert site.shell("cat /usr/bin/tool /usr/bin/other /real/tool /real/file /not/yet/tool") == ["new"] * 4
    assert site.shell("stat -c %F /bin /up /to-file /dangling") == ["symbolic link"] * 4


def test_here_documents(site):
    site.build(
        """
        FROM python
        ARG x=1
        COPY --chmod=755 <<EOF /t/one
        "$x" '${x}' \\$x
        EOF
        COPY <<"two" <<-three /t/
        $x
        two
        \t\tindented
        \tthree
        """
    )
    assert site.shell("cd /t; cat one two three; stat -c %a one two") == [
        *("\"1\" '1' $x", "$x", "indented", "755", "644")
    ]


def test_dockerignore(site):
    names = "a.log keep.log d/a.log d/x.pyc x.pyc build/a build/sub/b build/sub/c tmp1/a tmp12/a #b"
    site.write(dict.fromkeys(names.split(), ""))
    rules = "\ufeff*.log\r\n!keep.log\r\n**/*.pyc\r\n /build/ \r\n!build/*/b\r\ntmp?\r\n#b\r\n.dockerignore"
    site.write({".dockerignore": rules})
    site.build("FROM python\nCOPY . /t")
    kept = ["#b", "build", "build/sub", "build/sub/b", "d", "d/a.log", "keep.log", "tmp12", "tmp12/a"]
    assert paths(site, "/t") == kept
    assert "a.log is left out of the context by .dockerignore" in site.refusal("FROM python\nCOPY a.log /")
    site.dockerfile.with_name("Dockerfile.dockerignore").write_text("*\n!a.log")
    site.build("FROM python\nCOPY . /t")
    assert paths(site, "/t") == ["a.log"]


def test_nothing_outside_the_context_is_read(site):
    outside = site.context.parent / "outside"
    outside.write_text("secret")
    for name, target in {"absolute": outside, "relative": "../outside", "up": "..", "loop": "loop"}.items():
        (site.context / name).symlink_to(target)
    for source in ("../outside", "absolute", "relative", "up/outside", outside, "rel*"):
        assert "the context" in site.refusal(f"FROM python\nCOPY {source} /")
    assert "the context" in site.refusal("FROM python\nRUN --mount=source=relative,target=/x true")
    assert "a loop of symbolic links" in site.refusal("FROM python\nCOPY loop /")
    site.build("FROM python\nCOPY up /t\nCOPY ../out* up/out* /t/")
    assert site.listing("/t") == [f"{name} l 777 0:0" for name in ("absolute", "loop", "relative", "up")]


def test_add_extracts_archives_by_their_content(site):
    members = [
        ("./d/file", b"data\n", {"uid": 5, "gid": 6, "mode": 0o4711}),
        ("d/hard", b"", {"type": tarfile.LNKTYPE, "linkname": "./d/file"}),
        ("d/soft", b"", {"type": tarfile.SYMTYPE, "linkname": "/etc/passwd"}),
    ]
    site.write({name or "plain": archive(members, name) for name in ("", "gz", "bz2", "xz")})
    site.write(
        {"zst": subprocess.run("zstd", input=archive(members), capture_output=True, check=True).stdout}
    )
    site.write({"not.tar.gz": subprocess.run("gzip", input=b"text", capture_output=True, check=True).stdout})
    site.write({"implied.tar": archive([("tmp/new", b"", {})]), "empty": "", "zeros": bytes(20480)})
    kinds = ("plain", "gz", "bz2", "xz", "zst")
    site.build(
        "FROM python\n"
        + "".join(f"ADD {kind} /{kind}\n" for kind in kinds)
        + "ADD --chown=9 gz not.tar.gz empty zeros /t/\nCOPY gz /t/\n"
        + "ADD --unpack=false xz /t/\nADD implied.tar /"
    )
    assert site.listing("/gz") == [
        "d d 755 0:0",
        "d/file f 4711 5:6",
        "d/hard f 4711 5:6",
        "d/soft l 777 0:0",
    ]
    assert site.shell("cat " + " ".join(f"/{kind}/d/hard" for kind in kinds)) == ["data"] * 5
    assert site.shell("ls /t; stat -c %u /t/d/file; stat -c %a /tmp /tmp/new") == [
        *("d", "empty", "gz", "not.tar.gz", "xz", "zeros", "9", "1777", "644")
    ]


def test_an_archives_links_lead_into_its_destination_and_never_to_the_host(site, tmp_path):
    link = ("way", b"", {"type": tarfile.SYMTYPE, "linkname": str(tmp_path)})
    site.write({"a.tar": archive([link, ("way/planted", b"here\n", {})])})
    site.build("FROM python\nADD a.tar /t")
    assert not (tmp_path / "planted").exists()
    assert site.shell(f"cat /t{tmp_path}/planted") == ["here"]


WHOLE = [("a", bytes(range(256)) * 40, {}), ("b", b"b", {})]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (archive([("../up", b"", {})]), "climbs out"),
        (archive([("a", b"", {"type": tarfile.LNKTYPE, "linkname": "absent"})]), "absent"),
        (archive([("d/.wh.a", b"", {})]), "would stand for a deletion"),
        (archive(WHOLE)[:2000], "truncated"),
        (archive(WHOLE)[:10800], "truncated"),
        (archive(WHOLE, "gz")[:-20], "truncated"),
    ],
    ids=["climbing", "link to nothing", "whiteout", "cut in a file", "cut in a header", "cut gzip"],
)
def test_a_bad_archive_is_refused(site, content, cause):
    site.write({"bad.tar": content})
    refusal = site.refusal("FROM python\nADD bad.tar /t")
    assert refusal.startswith("line 2 of the Dockerfile: ")
    assert cause in refusal


def test_a_file_that_two_sources_lead_to_is_copied_twice(site):
    site.write({"real/a.conf": "first\n"})
    (site.context / "real/b.conf").symlink_to("a.conf")
    (site.context / "alias").symlink_to("real")
    site.build("FROM python\nCOPY real/*.conf /c/\nCOPY --parents real/a.conf alias/a.conf /p/")
    assert site.shell("stat -c %h /c/* /p/*/*") == ["1"] * 4


def test_a_copy_is_made_again_when_its_files_become_links(site):
    text = "FROM python\nRUN mkdir /d && cd /d && echo a >a && {} a b\nFROM python\nCOPY --from=0 /d /d"
    for program, count in (("cp", "1"), ("ln", "2")):
        site.build(text.format(program))
        assert site.shell("stat -c %h /d/b") == [count]
