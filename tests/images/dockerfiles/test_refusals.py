"""What is wrong, or not supported, is refused with its line."""

import pytest

# Each is the third line, after a step that must not be run.
EARLY = {
    "FETCH x": "FETCH is not an instruction",
    "ENV a": "ENV must have two arguments",
    "ENV =a": "ENV needs a name",
    "ENV a='b": "a closing ' is missing",
    "ENV a=${b": "a closing } is missing",
    "ENV a=${b:0:1}": "no such substitution",
    "ENV a=1 b": "Must be of the form",
    'ENV a="${b:?say why}"': "b: say why",
    "ARG": "ARG needs an argument",
    "USER a b": "expected USER NAME",
    "SHELL /bin/bash -c": "needs a JSON list",
    "HEALTHCHECK curl": "CMD or NONE",
    "ONBUILD RUN true": "ONBUILD is not supported",
    'RUN ["a", 1]': "strings only",
    "RUN <<EOF\nnever ended": "unterminated here-document",
    "RUN --mount=type=secret,id=a true": "type=secret is not supported",
    "RUN --mount=type=ssh true": "type=ssh is not supported",
    "RUN --mount=type=cache,target=/a,colour=red true": "no option colour",
    "RUN --mount=type=cache,target=/a,uid=me true": "uid=me",
    "RUN --mount=type=tmpfs,target=/dev/shm true": "/dev/shm as its target",
    "RUN --mount=source=absent,target=/a true": "absent is not in the context",
    "RUN --network=host true": "--network=host is not supported",
    "RUN --security=insecure true": "--security=insecure is not supported",
    "RUN --device=gpu true": "--device is not supported",
    "ADD https://example.invalid/a /": "ADD of a URL",
    "ADD git@example.invalid:a.git /": "ADD of a URL",
    "ADD ${unset:-http://example.invalid/a} /": "ADD of a URL",
    "ADD --checksum=sha256:0 a /": "--checksum is for a URL",
    "ADD --from=0 a /": "ADD has no flag --from",
    "COPY a": "needs a source and a destination",
    "COPY absent /": "absent is not in the context",
    "COPY a[ /": "is not complete",
    "COPY --chmod=999 a /": "--chmod=999",
    "COPY --chown a /": "--chown needs a value",
    "COPY --chown=1 --chown=2 a /": "given twice",
    "COPY --link=maybe a /": "true or false",
    "COPY --from=$a a /": "cannot have a variable",
    "COPY --from=first a /": "a stage that comes before",
    "COPY --from=Absent a /": "no image called Absent",
    "FROM Absent": "no image called Absent",
    "FROM $unset": "names no image",
    "FROM python AS 1st": "cannot name a stage",
    "FROM python first": "expected FROM IMAGE",
    "FROM --platform=linux/arm64 python": "linux/arm64 is not supported",
}
LATE = {
    "COPY a b /file": "/file must end in /",
    "COPY a /etc/passwd/": "/etc/passwd is not a folder",
    "COPY clash /": "a file over the folder /etc",
    "COPY --chown=stranger a /": "/etc/passwd has no stranger",
    "COPY --from=python /absent /": "/absent is not in python",
    "COPY a /.wh.etc": "would stand for a deletion",
    "WORKDIR /etc/passwd": "/etc/passwd is not a folder",
    'RUN ["absent"]': "status 127",
}


@pytest.mark.parametrize("line", EARLY)
def test_refused_before_any_step(site, line):
    site.write({"a": ""})
    log = site.build(f"FROM python AS first\nRUN true\n{line}\n", status=1)
    assert log.startswith("mayfly image: line 3 of the Dockerfile: ")
    assert EARLY[line] in log


@pytest.mark.parametrize("line", LATE)
def test_refused_at_its_step(site, line):
    site.write({"a": "", "b": "", "clash/etc": ""})
    refusal = site.refusal(f"FROM python\n{line}")
    assert refusal.startswith("line 2 of the Dockerfile: ")
    assert LATE[line] in refusal
    assert not list(site.home.glob("images/*.image"))


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("# nothing", [], "has no FROM"),
        ("RUN true", [], "line 1 of the Dockerfile: only ARG may come before"),
        ("# syntax=example.invalid/other\nFROM python", [], "line 1 of the Dockerfile: the syntax"),
        ("# escape=x\nFROM python", [], "line 1 of the Dockerfile: invalid escape"),
        ("FROM python".encode("utf-16"), [], "save it as UTF-8"),
        (b"FROM python\nENV a=caf\xe9", [], "line 2 of the Dockerfile: the text is not UTF-8"),
        ("FROM scratch", [], "no file"),
        ("FROM scratch\nRUN true", [], "no program to run"),
        ("FROM python AS a", ["--target", "b"], "no such stage (a)"),
        ("FROM python", ["--build-arg", "=a"], "NAME=VALUE"),
    ],
)
def test_other_refusals(site, text, flags, cause):
    assert cause in site.refusal(text, *flags)


def test_a_base_with_onbuild_is_refused(site):
    site.build("FROM python", name="base")
    with (site.home / "images/base.image").open("a") as manifest:
        manifest.write('note onbuild ["COPY . /app"]\n')
    assert site.refusal("\n#\nFROM base").startswith("line 2 of the Dockerfile: the image has ONBUILD")


@pytest.mark.parametrize(
    ("flags", "script", "sign"),
    [
        ("--timeout 0.2", "sleep 60", "ran out of time"),
        ("--memory 32", "python3 -c 'b\"x\" * 10**8'", "emory"),
        ("--disk 16", "head -c 32M /dev/zero >/big", "No space left"),
        (
            "--max-processes 4",
            "python3 -c 'import os, time; [os.fork() or time.sleep(9) for _ in range(9)]'",
            "Errno 11",
        ),
    ],
)
def test_a_step_has_limits(site, flags, script, sign):
    assert sign in site.build(f"FROM python\nRUN {script}", *flags.split(), status=1)
