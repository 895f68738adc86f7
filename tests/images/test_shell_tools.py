"""The default image's shell tools, in a VM. The expected texts are what Debian's own tools print."""

import json

import pytest

ANSWERS = {
    r"printf 'x\nx\n' | sed '0,/x/s/x/y/'": "y\nx\n",
    r"echo ab cd | sed -E 's/(a)b (.)/\U\1\E \u\2/'": "A Cd\n",
    r"printf 'a\nb\n' | sed -z 's/\n/,/'": "a,b\n",
    r"seq 6 | sed -n '1~3p'": "1\n4\n",
    "timeout 0.1 sleep 30; echo $?": "124\n",
    "timeout -s KILL --foreground 0.1 sleep 30; echo $?": "137\n",
    r"""echo a1 | awk '{ print gensub(/(a)(1)/, "\\2\\1", 1), length("é") }' """: "1a 1\n",
    "awk 'BEGIN { printf \"%d %s\\n\", 2^53, 1e6 }'": "9007199254740992 1000000\n",
    r"echo 'price: 42é' | grep -oP '(?<=: )\d+\p{L}'": "42é\n",
    r"printf '1K\n2\n1M\n' | sort -h | paste -sd,": "2,1K,1M\n",
    r"printf '1.10\n1.9\n' | sort -V | head -n -1": "1.9\n",
    "date -ud '2024-03-05 15:04 UTC 3 days' '+%F %-l%P'": "2024-03-08 3pm\n",
    "echo 日本 | wc -m; echo 日本 | rev": "3\n本日\n",
    "seq -w 8 10 | tac | nl -w1 -s: | tr '\\n' ' '": "1:10 2:09 3:08 ",
    "numfmt --to=iec 1048576; printf '%q\\n' 'a b'; expr 2 '*' 4": "1.0M\na\\ b\n8\n",
    "echo 1 a >l; echo 1 b >r; join l r; diff l r; cmp l r": (
        "1 a b\n1c1\n< 1 a\n---\n> 1 b\nl r differ: byte 3, line 1\n"
    ),
    "seq 9 >a; seq 9 | sed s/5/x/ >b; diff -u a b >p; sed -i 1i0 a; patch a p": (
        "patching file a\nHunk #1 succeeded at 3 (offset 1 line).\n"
    ),
    "mkdir -p d/e; echo hi >d/e/f; tar czf t.tgz --transform s/^d/n/ d; tar xf t.tgz; cat n/e/f": "hi\n",
    "mkdir d; echo hi >d/f; tar cjf t d; tar tf t; gzip -r d; zcat d/f.gz": "d/\nd/f\nhi\n",
    "mkdir -p a/b; echo 1 >a/b/c; cp -a a z; mv z y; ln -sr y/b/c l; readlink l; rm -r a; ls -F": (
        "y/b/c\nl@\ny/\n"
    ),
    "truncate -s 1M f; cp f g; install -m 640 g h; stat -c '%s %a' h; cmp f h": "1048576 640\n",
    "stdbuf -oL printenv _STDBUF_O; env -C /tmp pwd; nproc >/dev/null && arch": "L\n/tmp\nx86_64\n",
    "sleep 30 & ps aux | awk -v id=$! '$2 == id { print NF }' | wc -l; ps -p $! -o pid= | wc -w; kill $!": (
        "1\n1\n"
    ),
    "ps -ef | head -1 | xargs; free | awk 'NR == 2 { print $1, NF }'": (
        "UID PID PPID C STIME TTY TIME CMD\nMem: 7\n"
    ),
    r"for r in '(a)\1' 'a\d' 'a\w' '\x61'; do for s in aa a1 ad; do [[ $s =~ $r ]]; printf $?; done; done": (
        "011110000111"
    ),
    "for r in '(a(b)?)+' '(a|ab)(a|ba)?' 'a{,2}'; do [[ aba =~ $r ]]; echo ${BASH_REMATCH[@]}; done": (
        "aba a b\naba a ba\na\n"
    ),
    "TZ=EST5EDT date -d @0 +%Z; TZ=PST8PDT date -d @1720000000 +%Z": "EST\nPDT\n",
    "python3 -c 'import time; print(time.mktime((1970, 1, 2, 0, 0, 0, 0, 0, 1)))'": "82800.0\n",
    "seq 2 >f; sleep 0.05 & tail -f -s 0.01 --pid $! f": "1\n2\n",
    "cat absent 2>&1; ln -s l l; cat l 2>&1": (
        "cat: absent: No such file or directory\ncat: l: Too many levels of symbolic links\n"
    ),
}


@pytest.fixture(scope="module")
def printed(output):
    code = f"""
import json, subprocess, tempfile
def printed(line):
    done = subprocess.run(line, shell=True, cwd=tempfile.mkdtemp(), capture_output=True, text=True)
    return done.stdout + done.stderr
print(json.dumps({{line: printed(line) for line in {list(ANSWERS)!r}}}))"""
    return json.loads(output(code, "--wall-timeout", 300))


@pytest.mark.parametrize("line", ANSWERS)
def test_a_tool_answers_as_on_linux(printed, line):
    assert printed[line] == ANSWERS[line]


def test_an_archive_of_a_folder_unpacks_into_the_workspace(output):
    line = "mkdir a; echo b >a/b; tar -C a -c . | tar -C /workspace -x 2>&1 && cat /workspace/b"
    assert output(f"import os; os.system({line!r})") == "b\n"


def test_the_folders_that_models_save_in_are_writable_and_start_empty(output):
    code = """
import os
for folder in "/mnt/data", "/workspace":
    print(os.listdir(folder))
    os.makedirs(folder + "/plots")
    open(folder + "/plots/a", "w").close()"""
    assert [output(code), output(code)] == ["[]\n[]\n"] * 2
