"""The flags of RUN."""


def test_a_bind_mount_hides_its_target_and_leaves_no_trace(site):
    site.write({"d/a": "a\n", "one": "one\n"})
    text = """
        FROM python AS tools
        RUN echo tool >/tool
        FROM python
        WORKDIR /t
        RUN mkdir under && touch under/hidden
        RUN --mount=type=bind,source=d,target=under,rw --mount=src=one,dst=/t/new/deep/file \\
            --mount=from=tools,source=/tool,target=/t/used/tool --mount=type=tmpfs,target=/t/scratch \\
            ls under >saw && cat new/deep/file used/tool >>saw && touch scratch/x under/b used/own \\
            && ln under/a linked && rm under/a
        """
    site.build(text)
    assert site.shell("cat saw linked") == ["a", "one", "tool", "a"]
    assert [line.split()[0] for line in site.listing("/t")] == [
        *("linked", "saw", "under", "under/hidden", "used", "used/own")
    ]
    assert site.steps_done(text) == []
    site.write({"one": "two\n"})
    assert len(site.steps_done(text)) == 1
    assert site.shell("cat saw") == ["a", "two", "tool"]


def test_a_cache_mount_lasts_between_steps_and_builds(site):
    text = """
        FROM python
        ARG turn
        USER user
        RUN --mount=type=cache,id=c,target=/var/c,uid=1000,mode=0700,sharing=locked \\
            cd /var/c && echo "saw $(stat -c %a .)" * && rm -f a && touch $turn
        RUN --mount=type=cache,id=c,target=/other,uid=1000,mode=0700 cd /other && echo then *
        """
    for flags, before, after in [
        ("a", "*", "a"),
        ("b", "a", "b"),
        ("c", "b", "b c"),
        ("d --no-cache", "*", "d"),
    ]:
        log = site.build(text, *f"--build-arg turn={flags}".split())
        assert f"\nsaw 700 {before}\n" in log
        assert f"\nthen {after}\n" in log
    assert site.shell("test ! -e /var/c && test ! -e /other && echo clean") == ["clean"]
    assert site.steps_done(text, "--build-arg", "turn=a") == []


def test_a_write_to_a_read_only_mount_is_told_and_never_kept(site):
    site.write({"d/a": "a\n"})
    log = site.build("""
        FROM python
        RUN --mount=type=cache,id=shut,target=/c touch /c/first
        RUN --mount=type=cache,id=shut,target=/c,readonly touch /c/second
        RUN --mount=src=d,dst=/b,rw --mount=src=d,dst=/r --mount=type=tmpfs,dst=/r/t touch /b/x /r/t/x
        RUN --mount=src=d,dst=/b,rw=false --mount=type=cache,id=shut,target=/c touch /b/y && echo has /c/*
        """)
    assert [line.split()[1] for line in log.splitlines() if "read-only mount" in line] == ["/c", "/b"]
    assert "\nhas /c/first\n" in log
    assert "ro=perhaps" in site.refusal("FROM python\nRUN --mount=type=tmpfs,target=/t,ro=perhaps true")
