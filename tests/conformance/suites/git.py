"""git's suite, built from Debian's source. A module is one of its scripts, which prints TAP."""

import re

from ..debian import Suite

RESULT = re.compile(r"^(not )?ok (\d+) (.*)", re.MULTILINE)
PLAN = re.compile(r"^1\.\.\d+", re.MULTILINE)


def read_cases(log: str) -> dict[str, str] | None:
    """A case goes by its number, because its title may hold what differs from run to run."""
    if not PLAN.search(log):
        return None
    return {
        number: f"not ok {title}" if failed else title if title.startswith("# skip") else ""
        for failed, number, title in RESULT.findall(log)
    }


SUITE = Suite(
    packages=["dpkg-dev", "gcc", "libc6-dev", "make", "perl", "zlib1g-dev", "unzip"],
    setup_script="""
        sed -n 's/^deb /deb-src /p' /etc/apt/sources.list >/etc/apt/sources.list.d/source.list
        apt-get update -qq
        cd /usr/src
        apt-get source -qq git
        mv git-*/ git
        printf 'NO_%s = 1\\n' CURL EXPAT GETTEXT OPENSSL PYTHON TCLTK >git/config.mak
        make -s -C git -j"$(nproc)" CFLAGS=-O1
    """,
    list_script="cd /usr/src/git/t && ls t[0-9]*.sh | sed 's/[.]sh$//'",
    run_script='cd /usr/src/git/t && TEST_OUTPUT_DIRECTORY=/home/user exec sh "$1.sh"',
    read_cases=read_cases,
)
