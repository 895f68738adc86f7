"""What each instruction but COPY and ADD does, and how words are read."""

import json
import os
import select
from pathlib import Path

import pytest

# Each word is given to ENV, after ENV a=one b="two  words" empty= path=/usr/lib/x.tar.gz
WORDS = {
    r"$a${a}-$a.$": "oneone-one.$",
    r"'$a'\$a": "$a$a",
    r'"$b \"\$a\" \n \\"': 'two  words "$a" \\n \\',
    r"x\ y\z": "x yz",
    r"$b": "two  words",
    r"$unset$1$$$@x": "x",
    r"${unset:-d}${empty:-d}${empty-d}${a:-d}": "ddone",
    r"${unset:+d}${empty:+d}${empty+e}${a:+f}": "ef",
    r"${unset:-${a:+'}'}}": "}",
    r"${a:?}${empty?}": "one",
    r"${path#*/},${path##*/},${path%.*},${path%%.*}": "usr/lib/x.tar.gz,x.tar.gz,/usr/lib/x.tar,/usr/lib/x",
    r"${path/?ar/X},${path//\//_},${a//*/x}": "/usr/lib/x.X.gz,_usr_lib_x.tar.gz,x",
    r"$(date)`date`é": "$(date)`date`é",
}


def environment(site):
    return json.loads(site.shell("python3 -c 'import json, os; print(json.dumps(dict(os.environ)))'")[0])


def test_words_are_expanded_as_docker_does(site):
    lines = "".join(f"ENV w{number}={word}\n" for number, word in enumerate(WORDS))
    site.build(f'FROM python\nENV a=one b="two  words" empty= path=/usr/lib/x.tar.gz\n{lines}')
    found = environment(site)
    assert {word: found[f"w{number}"] for number, word in enumerate(WORDS)} == WORDS


def test_env_and_arg(site):
    log = site.build(
        """
        ARG base=python global=g hidden=h
        FROM --platform=$BUILDPLATFORM $base
        ARG global given=default plain=p unset TARGETARCH
        ENV old  the whole "rest"  $plain
        ENV a=1 plain=env
        ENV a=2 b=$a PATH=/opt/bin:$PATH
        RUN echo "saw $global,$hidden,$given,$plain,${unset-none},$TARGETARCH,$TARGETOS,$HTTP_PROXY,$other."
        """,
        *("--build-arg", "given=a=b", "--build-arg", "http_proxy=proxy", "--build-arg", "other=o"),
    )
    assert "\nsaw g,,a=b,env,none,amd64,,proxy,.\n" in log
    assert log.count("Warning") == log.count("no ARG takes --build-arg other") == 1
    found = environment(site)
    assert (found["old"], found["a"], found["b"]) == ("the whole rest  p", "2", "1")
    assert found["PATH"].startswith("/opt/bin:/usr/local/sbin:")
    assert not found.keys() & {"global", "given", "http_proxy", "HTTP_PROXY", "TARGETARCH"}


def test_run_has_each_form(site):
    site.build(
        """
        FROM python
        WORKDIR /out
        ENV x=value
        run echo $x \\
            # a comment, which isn't part of the command
            continued >shell
        RUN ["touch", "$x y"]
        RUN <<EOF
        echo one >script
        echo $x >>script
        EOF
        RUN <<-EOF
        \t#!/usr/bin/env python3
        \topen("program", "w").write(f"{6 * 7}\\n")
        \tEOF
        RUN cat <<A >a && cat << 'B' >b && echo "<< A" $((1 << 2)) >c
        $x
        A
        env $x
        B
        SHELL ["/usr/bin/env", "python3", "-c"]
        RUN print("python", file=open("other", "w"))
        """
    )
    assert site.shell("cat shell '$x y' script program a b c other; ls -A / | grep here || :") == [
        *("value continued", "one", "value", "42", "value", "env $x", "<< A 4", "python")
    ]


def test_a_step_keeps_deletions_owners_links_and_modes(site):
    site.build(
        """
        FROM python
        RUN mkdir -p /t/gone/deep /t/again && touch /t/again/old /t/file /t/moved
        RUN cd /t && rm -r gone again && mkdir again && mv moved new && ln file hard && ln -s file soft \\
            && chown 7:8 file && chmod 4751 file && mkfifo pipe
        """
    )
    assert site.listing("/t") == [
        *("again d 755 0:0", "file f 4751 7:8", "hard f 4751 7:8", "new f 644 0:0", "pipe p 644 0:0"),
        "soft l 777 0:0",
    ]
    assert site.shell("stat -c %h /t/hard") == ["2"]


def test_user_and_workdir(site):
    log = site.build(
        """
        FROM python
        RUN echo "first $(id -u) $PWD $HOME"
        WORKDIR /w
        USER user
        WORKDIR a/../b/c
        RUN echo "second $(id -u):$(id -g) $PWD $HOME" && touch mine && ! touch /w/theirs
        ARG number=1234
        USER $number:nogroup
        """
    )
    assert "\nfirst 0 / /root\n" in log
    assert "\nsecond 1000:1000 /w/b/c /home/user\n" in log
    assert site.shell("id -u; id -g; pwd; stat -c %u /w") == ["1234", "65534", "/w/b/c", "0"]
    assert site.listing("/w") == ["b d 755 1000:1000", "b/c d 755 1000:1000", "b/c/mine f 644 1000:1000"]


@pytest.mark.parametrize(
    ("lines", "printed"),
    [
        ('ENTRYPOINT ["echo", "a  b", ""]\nCMD ["$c"]', "a  b  $c"),
        ("ENV c=1\nCMD echo $c", "1"),
        ('CMD ["kept"]\nENTRYPOINT ["echo"]', "kept"),
        ('CMD ["dropped"]\nFROM first\nENTRYPOINT ["echo", "alone"]', "alone"),
        ('ENTRYPOINT ["false"]\nFROM first\nENTRYPOINT []\nSHELL ["echo", "shell"]\nCMD a', "shell a"),
    ],
)
def test_cmd_and_entrypoint(site, lines, printed):
    site.build(f"FROM python AS first\n{lines}")
    assert site.mayfly("exec", "--image", "made") == f"{printed}\n"


def test_what_has_no_effect_is_named(site):
    log = site.build(
        """
        FROM python
        MAINTAINER someone
        EXPOSE 80/tcp 53/udp
        STOPSIGNAL SIGINT
        HEALTHCHECK --interval=5s CMD false
        COPY --link --from=python /etc/passwd /
        RUN --mount=type=tmpfs,target=/t,size=1m true
        """
    )
    parts = ["MAINTAINER", "EXPOSE", "STOPSIGNAL", "HEALTHCHECK", "--link", "--mount's size"]
    notes = [f"Note: {part}, on line {line}, has no effect in Mayfly" for line, part in enumerate(parts, 2)]
    assert log.splitlines()[:6] == notes


def test_a_volumes_folder_is_made_last(site):
    site.build(
        """
        FROM python AS first
        ENV name=data
        VOLUME /$name/deep /own
        FROM first
        VOLUME ["/json", "/etc/passwd"]
        RUN mkdir -m 700 /own
        USER user
        """
    )
    assert site.shell("stat -c '%a %u' /data/deep /json /own") == ["755 0", "755 0", "700 0"]


def test_an_image_passes_its_settings_on(site):
    site.build(
        """
        FROM python
        LABEL a=1 "b c"="$PYTHONHASHSEED"
        ARG argument=1
        ENV kept=yes
        WORKDIR /tmp
        USER nobody
        SHELL ["/bin/bash", "-o", "pipefail", "-c"]
        """,
        name="my/base:1.0",
    )
    log = site.build('FROM my/base:1.0\nLABEL a=2\nRUN ! false | true && echo "$kept,$argument,$PWD,$UID"')
    assert "\nyes,,/tmp,65534\n" in log
    assert 'note labels {"a": "2", "b c": "0"}' in site.manifest()
    assert site.mayfly("run", "--image", "made", "-c", "import os; print(os.getuid())") == "65534\n"


def test_only_the_needed_stages_are_built(site):
    text = """
        FROM python AS Base
        ARG inherited=yes
        RUN echo base >/from
        FROM Absent AS unneeded
        RUN --mount=type=secret,id=x false
        FROM base AS other
        RUN echo other $inherited >/from
        FROM python
        COPY --from=0 /from /a
        COPY --from=OTHER /from /b
        """
    site.build(text)
    assert site.shell("cat /a /b; test ! -e /from") == ["base", "other yes"]
    assert site.steps_done(text, "--target", "base") == []
    assert site.shell("cat /from") == ["base"]


def test_an_image_from_scratch(site):
    site.build(
        """
        FROM scratch
        COPY --from=python /lib/ld-musl-x86_64.so.1 /lib/
        COPY --from=python /bin/busybox /bin/
        RUN ["busybox", "touch", "/made"]
        CMD ["busybox", "ls", "/bin", "/made"]
        """
    )
    assert site.mayfly("exec", "--image", "made").split() == ["/made", "/bin:", "busybox"]


def test_a_file_as_windows_saves_it_is_the_same_file(site):
    text = b"# syntax=docker/dockerfile:1.7\n# escape=`\n# caf\xe9\nFROM python\nENV a=c:\\x`$y `\n b=2\n"
    text += b"COPY <<EOF /text\nline\nEOF\nRUN <<EOF\necho $a $b >>/text\nEOF\n"
    site.build(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    assert site.shell("cat -A /text") == ["line$", "c:\\x$y 2$"]
    assert site.steps_done(text) == []


def test_the_dockerfile_and_the_context_have_defaults(site):
    site.write({"Dockerfile": "FROM python\nCOPY a /", "a": "1\n"})
    site.mayfly("image", "build", "one", site.context)
    site.mayfly("image", "build", "two", "-f", site.context / "Dockerfile")
    with (site.context / "Dockerfile").open() as text:
        site.mayfly("image", "build", "three", "-f", "-", site.context, stdin=text)
        text.seek(0)
        assert "has no context" in site.mayfly("image", "build", "four", "-f", "-", stdin=text, status=1)
    assert site.layers("one") == site.layers("two") == site.layers("three")
    assert site.shell("cat /a", "one") == ["1"]


def test_another_users_home_stays_that_users(site):
    site.build("FROM python\nRUN mkdir -p /home/user && chown 5:5 /home/user\nUSER 6:7")
    for user in ("5:5", "6:7"):
        assert site.mayfly("exec", "--image=made", f"--user={user}", "touch", "/home/user/x") == ""


def test_a_command_starts_in_a_folder_that_its_user_cannot_enter(site):
    site.build("FROM python\nWORKDIR /root/app\nRUN chmod 700 /root && echo open >file\nUSER 6")
    assert site.shell("cat file; cat /root/app/file || echo shut") == ["open", "shut"]


def test_every_spelling_of_a_name_gets_the_new_image(site):
    for name in ("app", "app:latest", "app:other"):
        site.build(f"FROM python\nRUN echo {name} >/said", name=name)
    assert site.shell("cat /said", "app") == ["app:latest"]


def test_a_name_finds_its_latest(site):
    for name in ("tagged:latest", "bare", "python:latest"):
        site.build(f"FROM python\nRUN echo {name} >/said", name=name)
    assert site.shell("cat /said", "tagged") + site.shell("cat /said", "bare:latest") == [
        "tagged:latest",
        "bare",
    ]
    assert site.shell("cat /said || echo ours", "python") == ["ours"]
    site.mayfly("image", "rm", "tagged")
    site.mayfly("exec", "--image", "tagged", "--", "true", status=2)


def test_an_image_starts_though_its_user_has_no_account(site):
    assert "has no ghost, so its programs will run as the user 65534" in site.build("FROM python\nUSER ghost")
    assert site.shell("id -u") == ["65534"]
    assert site.mayfly("exec", "--image", "made", "--user", "root", "--", "id", "-u") == "0\n"


def test_a_killed_build_leaves_no_step_running(site):
    site.dockerfile.write_text("FROM python\nRUN echo begun && sleep 600")
    with site.start("image", "build", "made", "-f", site.dockerfile, site.context) as build:
        assert "begun\n" in iter(build.stderr.readline, "")
        step = os.pidfd_open(int(Path(f"/proc/{build.pid}/task/{build.pid}/children").read_text()))
        build.kill()
    assert select.select([step], [], [], 120)[0]
    os.close(step)
