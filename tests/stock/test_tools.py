"""What a coding agent does in `dev`. The packages that it installs come from an index on loopback."""

import functools
import http.server
import json
import os
import subprocess
import threading
from pathlib import Path

import pytest
from mayfly_image.debian import Apt
from mayfly_image.manifest import read_manifest
from mayfly_image.view import View
from wheel_workshop import Workshop

SCRIPT = "[console_scripts]\nreplaced = numpy:main\n"


def files_of(image):
    return View(read_manifest(Path(os.environ["MAYFLY_STOCK_HOME"], f"images/{image}.image")).layers)


@pytest.fixture(scope="module")
def index(installed, command, tmp_path_factory):
    """The address of a server that has Debian's PostgreSQL, Redis and hello, and a wheel."""
    folder = tmp_path_factory.mktemp("index")
    (folder / "debs").mkdir()
    status = files_of(installed("dev")).read_text("/var/lib/dpkg/status")
    packages = Apt(folder / "apt").download(["hello", "postgresql", "redis-server"], status, folder / "debs")
    listing = ""
    for number, path in enumerate(packages):
        fields = subprocess.check_output(["dpkg-deb", "--field", path], text=True).rstrip()
        digest = subprocess.check_output(["sha256sum", path], text=True).split()[0]
        listing += f"{fields}\nFilename: {number}.deb\nSize: {path.stat().st_size}\nSHA256: {digest}\n\n"
        path.rename(folder / f"debs/{number}.deb")
    (folder / "debs/Packages").write_text(listing)
    files = {"numpy/__init__.py": "def main(): print('replaced')", "INFO/RECORD": ""}
    Workshop(command, folder).wheel("numpy", "99", files=files | {"INFO/entry_points.txt": SCRIPT})
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def apt_install(index, names):
    return f"""
        sudo rm /etc/apt/sources.list.d/debian.sources
        echo 'deb [trusted=yes] http://{index}/debs ./' | sudo tee /etc/apt/sources.list >&2
        sudo apt-get update >&2
        sudo apt-get install -y {names} >&2
    """


@pytest.mark.parametrize("image", ["dev", "judge"])
def test_the_user_installs_with_apt_and_replaces_with_pip(installed, shell, index, image):
    script = f"""{apt_install(index, "hello")}
        pip install --no-index --find-links http://{index}/wheels/ numpy==99 >&2
        id -un; hello; replaced; ls /usr/local/lib/python3*/dist-packages | grep '^numpy'
        python -m venv env && env/bin/pip --version >&2
    """
    printed = shell(installed(image), script, f"--allow={index}")
    assert printed.splitlines() == ["user", "Hello, world!", "replaced", "numpy", "numpy-99.dist-info"]


def test_postgresql_and_redis_keep_their_data_over_a_restart(shell, index):
    script = f"""{apt_install(index, "postgresql redis-server")}
        sudo service postgresql start >&2
        sudo -u postgres psql -qc 'create table t as select generate_series(1, 100000) n'
        sudo service postgresql restart >&2
        sudo -u postgres psql -Atc 'select sum(n) from t'

        start() {{ redis-server --daemonize yes; until redis-cli ping; do sleep 0.2; done; }} >&2
        start; redis-cli incrby count 42; redis-cli bgsave >&2
        until test -e dump.rdb; do sleep 0.2; done
        redis-cli shutdown nosave
        start; redis-cli incr count
    """
    assert shell("dev", script, f"--allow={index}").split() == ["5000050000", "42", "43"]


def test_node_watches_a_file_and_npm_runs_a_script(installed, shell):
    script = """
        cat >watch.js <<END
        const fs = require("fs");
        const watcher = fs.watch("watched", (kind, name) => { console.log(kind, name); watcher.close(); });
        require("child_process").exec("echo more >>watched");
        END
        touch watched
        echo '{"scripts": {"watch": "node watch.js"}}' >package.json
        npm run --silent watch
    """
    assert shell(installed("dev"), script) == "change watched"


def test_git_sudo_tmux_and_the_small_tools(installed, shell):
    script = """
        git config --global user.name User; git config --global user.email user@example.com
        git init -q first; cd first; echo '{"word": "kept"}' >file; git add .; git commit -qm First; git gc -q
        git clone -q "file://$PWD" ../second; cd ../second; git fsck; rg -l kept .; jq -r .word file
        sudo id -un; sudo -u nobody sh -c 'cd "$PWD" && id -un'
        tmux new-session -d -s work
        tmux send-keys -t work 'echo $((6 * 7)); tmux wait-for -S done' Enter
        tmux wait-for done; until tmux capture-pane -p -t work | grep -x 42; do sleep 0.2; done
        tmux kill-server
    """
    assert shell(installed("dev"), script).split() == ["./file", "kept", "root", "nobody", "42"]


@pytest.mark.parametrize("image", ["dev", "judge"])
def test_nothing_of_the_hosts_apt_or_pip_is_in_the_image(installed, shell, image):
    script = """
        find /.lent /root/.cache /var/cache/apt/archives /var/lib/apt/lists -type f ! -name lock || true
        find /usr/local -name direct_url.json
        cat /etc/pip.conf $(find /etc/apt -type f) | grep -Eo '[a-z]+://[^/ ]+' | sort -u
    """
    assert shell(installed(image), script, "--user=root") == "http://deb.debian.org"


def test_judge_shares_the_lower_layers_of_dev(installed, mayfly):
    names = installed("dev"), installed("judge")
    rows = {row["name"]: row for row in map(json.loads, mayfly("image", "list", "--json").splitlines())}
    dev, judge = (rows[name]["layers"] for name in names)
    assert dev[:4] == judge[:4] and dev[4] != judge[4]
