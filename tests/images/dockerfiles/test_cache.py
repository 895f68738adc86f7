"""Which steps run again, and what builds share."""

import os
import time

TEXT = """
    FROM python
    COPY first /t/
    ARG version=1
    RUN cat /proc/sys/kernel/random/uuid >/t/random
    COPY second /t/
    """
STEPS = ["COPY first /t/", "RUN cat /proc/sys/kernel/random/uuid >/t/random", "COPY second /t/"]


def test_a_step_runs_again_only_if_what_it_depends_on_changed(site):
    site.write({"first": "1", "second/a": "1"})
    assert site.steps_done(TEXT) == STEPS
    layers = site.layers()
    site.write({"first": "1", "unused": ""})
    os.utime(site.context / "first", (0, 0))
    assert site.steps_done(TEXT + "CMD other", "--build-arg", "https_proxy=x", "--memory", "64") == []
    assert site.layers() == layers
    for change in ({"second/a": "2"}, {"second/a": ("2", 0o755)}, {"second/b": ""}):
        site.write(change)
        assert site.steps_done(TEXT) == STEPS[2:]
    assert site.steps_done(TEXT, "--build-arg", "version=2") == STEPS[1:]
    assert site.steps_done(TEXT, "--no-cache") == STEPS
    site.mayfly("image", "prune")
    assert site.shell("cat /t/a") == ["2"]
    assert site.steps_done(TEXT) == STEPS


def test_an_edit_that_keeps_a_files_size_and_time_is_seen(site):
    site.write({"first": "1"})
    before = (site.context / "first").stat()
    time.sleep(2.1)  # after which the file's digest is remembered
    site.build("FROM python\nCOPY first /")
    site.write({"first": "2"})
    os.utime(site.context / "first", ns=(before.st_atime_ns, before.st_mtime_ns))
    site.build("FROM python\nCOPY first /")
    assert site.shell("cat /first") == ["2"]


def test_a_stage_that_gives_the_same_files_again_changes_nothing_after_it(site):
    text = "FROM python\nARG n\nRUN echo $n >/n && echo same >/out\nFROM python\nCOPY --from=0 /out /"
    site.build(text)
    assert [step.split()[0] for step in site.steps_done(text, "--build-arg", "n=2")] == ["RUN"]


def test_a_failed_step_keeps_the_earlier_steps_and_the_old_image(site):
    site.build("FROM python\nRUN echo old >/state")
    manifest = site.manifest()
    text = "FROM python\nRUN echo new >/state\n\nRUN echo out; echo error >&2; exit 7"
    log = site.build(text, status=1)
    assert {"out", "error"} <= set(log.splitlines())
    assert log.endswith("line 4 of the Dockerfile: the command ended with status 7\n")
    assert site.manifest() == manifest
    assert len(site.steps_done(text.replace("exit 7", "true"))) == 1


def test_sixty_steps_fit_in_an_image(site):
    site.write({"file": "copied\n"})
    steps = [
        f"RUN echo {n} >>/t/log && rm /t/{n - 1}" if n % 3 == 2 else f"COPY file /t/{n}" for n in range(60)
    ]
    text = "\n".join(["FROM python", *steps])
    site.build("FROM python", name="base")
    assert len(site.steps_done(text)) == 60
    assert len(site.layers()) <= 15
    assert site.layers()[0] == site.layers("base")[0]
    assert site.shell("cat /t/log") == [str(n) for n in range(2, 60, 3)]
    assert set(site.shell("ls /t")) == {"log", *map(str, range(0, 60, 3))}
    assert site.steps_done(text) == []


def test_builds_at_the_same_time_share_their_common_steps(site):
    site.dockerfile.write_text("FROM python\nRUN sleep 0.5; date +%N >/common\nARG n\nRUN echo $n >/own")
    builds = [
        site.start("image", "build", f"image{n}", "-f", site.dockerfile, "--build-arg", f"n={n}")
        for n in range(3)
    ]
    for build in builds:
        log = build.communicate()[1]
        assert build.returncode == 0, log
    assert len({tuple(site.layers(f"image{n}")[:2]) for n in range(3)}) == 1
    assert [site.shell("cat /own", f"image{n}") for n in range(3)] == [["0"], ["1"], ["2"]]
