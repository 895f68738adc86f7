"""Cells on `dev`: IPython under the portable runner, plotly, JavaScript and TypeScript."""

import os

import pytest
from serve.harness import Box, Server


@pytest.fixture(scope="module")
def server(command, installed, tmp_path_factory):
    installed("dev")
    wrapper = ["env", f"MAYFLY_HOME={os.environ['MAYFLY_STOCK_HOME']}"]
    started = Server(command, tmp_path_factory.mktemp("server"), wrapper=wrapper)
    yield started
    started.close()


@pytest.fixture
def box(server):
    yield server.create(templateID="dev", envVars={"A": "kept"})
    server.kill_all()


def node(box, code, language="js", **fields):
    """The cell's exception, or else its value, or else what it printed."""
    lines = box.execute(code, language=language, **fields)
    if "error" in lines:
        return lines["error"]["name"], lines["error"]["value"]
    return lines.get("result", lines.get("stdout", {})).get("text")


def test_ipython_runs_the_cells_and_jobs_lack_it(box, python):
    assert box.value("    found = !echo a\n    %env B=1\n    found") == "['a']"
    assert "Cell In[2]" in box.execute("1 / 0")["error"]["traceback"]
    assert python("dev", "import sys; print('IPython' in sys.modules)") == "False"


def test_pictures(box):
    result = box.execute("import plotly.express as px; px.bar(x=['a'], y=[1]).show()")["result"]
    assert "Plotly.newPlot" in result["html"]
    assert result["extra"]["application/vnd.plotly.v1+json"]["data"][0]["x"] == ["a"]
    assert box.execute("from PIL import Image; Image.new('L', (2, 2)).save('a.png')")["result"]["png"]
    chart = box.execute(
        "import matplotlib.pyplot as plt\n"
        "plt.boxplot([[85, 90, 78, 92, 88], [1, 3, 5, 7, 9]], labels=['a', 'b'], patch_artist=True);"
    )["result"]["chart"]
    assert (chart["type"], chart["elements"][0]["median"]) == ("box_and_whisker", 88)


def test_javascript_keeps_its_state(box):
    assert [each["language"] for each in box.call("GET", "/contexts").json] == ["python", "javascript"]
    assert node(box, "const a = 1; let ticks = 0; function f() { return a }") is None
    assert node(box, "setInterval(() => ticks++, 1); const a = await Promise.resolve(5); f()") == "5"
    assert (
        node(box, "(async () => { await new Promise(done => setTimeout(done, 20)); return ticks > 0 })()")
        == "true"
    )
    assert box.execute("({a: [1]})", language="js")["result"]["json"] == {"a": [1]}
    assert node(box, "process.env.A", env_vars={"A": "own"}) + node(box, "process.env.A") == "ownkept"
    context = box.call("POST", "/contexts", {"language": "javascript", "cwd": "/tmp"}).json["id"]
    assert box.execute("typeof f + process.cwd()", context_id=context)["result"]["text"] == "undefined/tmp"


def test_javascript_imports(box):
    node(box, "import fs, { writeFileSync as write } from 'fs'\nimport * as path from 'node:path'")
    assert (
        node(box, "write('m.mjs', 'export default 7'); (await import('./m.mjs')).default + path.sep") == "7/"
    )
    assert (
        node(box, "export const text = `\nimport a from 'b'`; console.log(text)") == "\nimport a from 'b'\n"
    )
    assert node(box, "import { absent } from 'fs'")[0] == "SyntaxError"


def test_javascript_imports_come_first_and_may_repeat_a_require(box):
    assert node(box, "const path = require('path'), sep = 1") is None
    assert node(box, "const a = sep + path.sep\nimport path, { sep } from 'path'\na") == "//"
    assert node(box, "const path = require('path'); path.sep") == "/"
    assert node(box, "import('os'); import os from 'os'; os.EOL.length") == "1"
    assert node(box, "export default { a: 1, b: 2 }") == "{ a: 1, b: 2 }"
    assert node(box, "export default function () {}\n2") == "2"
    assert node(box, "if (require.main === module) console.log('ran')") == "ran\n"


def test_a_javascript_cell_may_use_nodes_names_for_itself(box):
    code = "function process(n) { return n + 1 }; class Buffer {}; function setImmediate() {}; process(1)"
    assert node(box, code, env_vars={"B": "own"}, wall_timeout=20) == "2"
    assert node(box, "process(2)", wall_timeout=20) == "3"


def test_javascripts_json_is_whole_or_absent(box):
    deep = "Array(600).fill().reduce((inner) => [inner], [])"
    for value in ("new Map([[1, 2]])", "new Set([1])", "new Error('a')", "-Infinity", "() => 1", "1n", deep):
        result = box.execute(f"[{value}]", language="js")["result"]
        assert result["text"] and "json" not in result
    result = box.execute("[NaN, new Date(0), new (class { a = 1 })()]", language="js")["result"]
    assert result["json"] == [None, "1970-01-01T00:00:00.000Z", {"a": 1}]


def test_javascript_errors(box):
    error = box.execute("function f() { throw new RangeError('no') }\nf()", language="js")["error"]
    assert error["traceback"] == "RangeError: no\n    at f (cell-1:1:22)\n    at cell-1:2:1\n"
    assert node(box, "Promise.reject(new TypeError('late'))") == ("TypeError", "late")
    assert node(box, "let (")[0] == "SyntaxError"
    for wait in ("while (true) {}", "await new Promise(() => {})"):
        assert node(box, wait, wall_timeout=0.2)[0] == "TimeoutError"
        assert node(box, "typeof f") == "function"
    assert node(box, "process.exit(4)")[0] == "InterpreterExited"
    assert node(box, "typeof f") == "undefined"


def test_typescript(box):
    assert (
        node(box, "import { join, ParsedPath } from 'path'; enum E { a }; const n: number = 1", "ts") is None
    )
    assert node(box, "join('a', String(n + E.a))", "ts") == "a/1"
    assert node(box, "let x: = 1", "ts") == ("SyntaxError", "Type expected. (line 1)")


def test_forks_of_node_draw_numbers_of_their_own(server, box):
    draws = [
        "Math.random()",
        "crypto.randomUUID()",
        "crypto.getRandomValues(new Uint32Array(4)).join()",
        "require('crypto').randomInt(2 ** 47)",
        "require('crypto').randomBytes(16).toString('hex')",
        "require('crypto').generateKeyPairSync('ed25519').publicKey.export({ format: 'jwk' }).x",
        "(await util.promisify(require('crypto').randomBytes)(16)).toString('hex')",
    ]
    cell = f"[{', '.join(draws)}].join(' ')"
    for _ in range(2):  # the second time, the original is itself a fork
        node(box, cell)
        copies = [Box(server, each["sandbox"]) for each in box.control("fork", {"count": 2}).json]
        assert len({word for each in (box, *copies) for word in node(each, cell).split()}) == 3 * len(draws)
        box = copies[0]
