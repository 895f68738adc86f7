"""Ordinary Linux programs, from the same files in Mayfly, on the host and in other sandboxes."""

from collections.abc import Iterator
from typing import NamedTuple

from ..debian import HOST, MAYFLY, prepare, time_script
from ..figure import Figure, geometric_means
from ..harness import Harness, expect, on_cores, run

CLOCK_READS = 1_000_000


class Workload(NamedTuple):
    """Lines of bash, for time_script, that print the same wherever they run."""

    title: str
    script: str
    untimed_setup: str = ""


WORKLOADS = {
    "true": Workload("`/bin/true`, 100 times", "for i in {1..100}; do /bin/true; done; echo $i"),
    "go": Workload("A small Go program, 20 times", "for i in {1..20}; do $B/hello-go; done"),
    "shell": Workload(
        "A shell script of 30 pipelines",
        "head -30 $B/words.txt | while read -r line; do echo $(cut -d' ' -f2 <<<$line | sed s/a/A/); done",
    ),
    "python": Workload("`python3 -c`", "python3 -c 'print(1+1)'"),
    "pytest": Workload(
        "A trivial pytest run",
        "pytest -q | grep -o '1 passed'",
        "echo 'def test_sum(): assert 1 + 1 == 2' >test_sum.py",
    ),
    "sklearn": Workload("Importing scikit-learn and fitting a forest", "python3 $B/forest.py"),
    "sqlite": Workload("SQLite: 50,000 rows in 100 transactions", "python3 $B/database.py"),
    "web": Workload("200 requests to a web server on loopback", "python3 $B/web.py"),
    "node": Workload("Node: counting 800,000 words", "node $B/words.js <$B/words.txt"),
    "java": Workload("Java: counting 800,000 words", "java -cp $B/classes Words <$B/words.txt"),
    "g++": Workload("`g++ -O2` with `bits/stdc++.h`", "g++ -O2 $B/words.cpp; ./a.out <$B/few-words.txt"),
    "javac": Workload("`javac`", "javac -d . $B/Words.java; cksum Words.class"),
    "rustc": Workload("`rustc -O`", "rustc -O $B/words.rs; ./words <$B/few-words.txt"),
    "make": Workload("`make` of 11 C files", "make -s; ./main", "cp $B/project/* ."),
    "git": Workload(
        "Copying 1,400 files, `git add` and commit",
        "cp -r $B/tree .; cd tree; git init -q; git add .; "
        "git -c user.name=a -c user.email=a@example.com commit -qm a; git rev-parse HEAD:",
    ),
    "find": Workload("`find /usr`", "find /usr -name '*.h' | wc -l"),
    "grep": Workload("`grep -r` in `/usr/include`", "grep -r 'size_t' /usr/include | wc -l"),
    "tar": Workload(
        "`tar` with gzip, of 1,400 files and back",
        "tar czf a.tgz -C $B tree; tar xzf a.tgz; cat tree/*/* | cksum",
    ),
    "sort": Workload(
        "`sort` and `uniq` of 200,000 lines", "sort $B/words.txt | cut -d' ' -f1 | uniq -c | cksum"
    ),
    "awk": Workload(
        "`awk` over 200,000 lines",
        "awk '{ sums[$1] += $4 } END { for (w in sums) n += sums[w]; print n }' $B/words.txt",
    ),
    "jq": Workload(
        "`jq` over 50,000 objects", "jq 'group_by(.name) | map(map(.price) | add) | max' $B/rows.json"
    ),
    "threads": Workload("Four threads and a queue of 50,000 tasks", "$B/threads"),
    "getppid": Workload("200,000 `getppid` calls", "$B/calls getppid 200000 | sed -n 1p"),
    "clock": Workload("200,000 clock reads", "$B/calls clock 200000 | sed -n 1p"),
}


def linux(harness: Harness) -> Iterator[Figure]:
    """Ordinary Linux programs on one core, beside the same files on the host, in bubblewrap and in gVisor."""
    names = harness.chosen(WORKLOADS)
    debian = prepare(harness)
    rivals = debian.rivals() if harness.rivals else {}
    places = {MAYFLY: debian.in_mayfly, HOST: debian.on_host, **rivals}
    figures = []
    for name in names:
        title, script, setup = WORKLOADS[name]
        times: dict[str, list[float]] = {place: [] for place in places}
        with on_cores(1):
            # The first runs bring each side's files into the page cache.
            answer = time_script(debian.on_host, script, setup)[1]
            time_script(debian.in_mayfly, script, setup)
            for turn in range(harness.count(3)):
                for place, enter in places.items():
                    if place != "gVisor" or turn == 0:
                        elapsed_ms, output = time_script(enter, script, setup)
                        expect(output, answer, f"{name} in {place}")
                        times[place].append(elapsed_ms)
        ours, theirs = times.pop(MAYFLY), times.pop(HOST)
        figures.append(Figure(f"linux-{name}", title, "ms", ours, HOST, theirs, rivals=times))
        yield figures[-1]
    title = f"Geometric mean of {len(figures)} Linux workloads"
    yield geometric_means(figures, "linux", title, 1.4 if len(figures) == len(WORKLOADS) else None)


def clocks(harness: Harness) -> Iterator[Figure]:
    """One read of the clock in glibc and in Go."""
    debian = prepare(harness)
    for key, title, program in (
        ("clock-glibc", "A clock read in glibc", ["/opt/bench/calls", "clock"]),
        ("clock-go", "A clock read in Go", ["/opt/bench/clock-go"]),
    ):
        ours: list[float] = []
        theirs: list[float] = []
        with on_cores(1):
            for _ in range(harness.count(5)):
                for place, samples in ((debian.in_mayfly, ours), (debian.on_host, theirs)):
                    in_order, ns = run(place([*program, CLOCK_READS])).split()
                    expect(int(in_order), CLOCK_READS, "the number of readings in order")
                    samples.append(float(ns))
        yield Figure(key, title, "ns", ours, HOST, theirs, 1.5)
