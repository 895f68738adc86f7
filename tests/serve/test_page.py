"""The page at /, in a real browser."""

import base64
import json
import select
import shutil
import socket

import pytest
from serve.browser import Browser
from serve.harness import eventually
from serve.nodes import Group


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    started = Browser(program, tmp_path_factory.mktemp("profile"))
    yield started
    started.close()


def text(browser, name):
    return browser.evaluate(f"document.getElementById('{name}').textContent")


def press(browser, **fields):
    for name, value in fields.items():
        browser.evaluate(f"document.getElementById('{name}').value = {json.dumps(value)}")
    browser.evaluate("document.getElementById('run').click()")


def run(browser, **fields):
    press(browser, **fields)
    eventually(lambda: text(browser, "run") == "Run", 120)
    return text(browser, "status")


def click(browser, selector):
    eventually(lambda: browser.evaluate(f"Boolean(document.querySelector({selector!r}))"))
    browser.evaluate(f"document.querySelector({selector!r}).click()")


def upload(browser, *paths):
    chooser = browser.ask("Runtime.evaluate", expression="document.getElementById('upload')")["result"]
    browser.ask("DOM.setFileInputFiles", files=list(map(str, paths)), objectId=chooser["objectId"])
    eventually(lambda: paths[-1].name in text(browser, "files"))


def in_frame(browser, expression):
    """Its value in the first result's frame, whose document is `inner`, once that is filled."""
    frame = "document.querySelector('#results iframe')"
    eventually(lambda: browser.evaluate(f"{frame}.style.height"))
    return browser.evaluate(f"((frame, inner) => {expression})({frame}, {frame}.contentDocument)")


def test_the_example_runs_once_the_key_is_given(browser, server):
    browser.open(server.url)
    assert run(browser) == "This server needs its key."
    assert browser.evaluate("document.activeElement.id") == "key"
    assert run(browser, key="wrong") == "That is not this server's key."
    status = run(browser, key=server.key)
    assert status.startswith("ok · CPU") and "round trip" in status
    assert text(browser, "output").startswith("Hello from Python 3.")
    assert text(browser, "results") == "42"
    assert run(browser, code="sys").startswith("error") and "NameError" in text(browser, "output")
    assert "absent" in run(browser, image="absent")
    eventually(lambda: server.metric("sandboxes{") == 0)


def test_a_group_of_nodes(browser, command, tmp_path):
    with Group(command, tmp_path) as group:
        near, far = group.start("ab", key=None)
        box = far.create()
        box.value("kept = 42")
        browser.open(near.url)
        click(browser, "#sandboxes .row")
        assert text(browser, "place-name").endswith(box.id[12:20])  # what follows the node's prefix
        assert run(browser, code="kept").startswith("ok") and text(browser, "results") == "42"
        assert far.stop() == 0
        eventually(lambda: text(browser, "sandboxes-note").endswith("unavailable: b."))
        assert "the node b is unavailable" in run(browser)


def test_output_streams_and_stop_ends_the_run(browser, serve):
    server = serve("--no-state", key=None)
    browser.open(server.url)
    for stop in (lambda: run(browser) == "Stopped.", lambda: browser.ask("Page.navigate", url="about:blank")):
        press(browser, code="print('started')\nwhile True: pass", timeout="1000")
        eventually(lambda: text(browser, "output") == "started\n")
        assert stop()
        eventually(lambda: server.metric("sandboxes{") == 0)
    browser.open(server.url)
    click(browser, "#new-sandbox")
    eventually(lambda: "running" in text(browser, "sandboxes"))


def test_the_lists_choose_where_code_runs(browser, server):
    box = server.create(metadata={"task": "<b>one</b>"})
    box.value("secret = ['kept']")
    box.control("pause", {})
    browser.open(server.url)
    eventually(lambda: "needs its key" in text(browser, "sandboxes-note"))
    run(browser, key=server.key)
    click(browser, f'#sandboxes [value="{box.id}"]')
    assert "paused · python · task=<b>one</b>" in text(browser, "sandboxes")
    run(browser, code="secret")
    assert text(browser, "results") == "['kept']"

    click(browser, '#images [value="python"]')
    assert run(browser).startswith("error")
    click(browser, "#new-sandbox")
    eventually(lambda: not browser.evaluate("document.getElementById('place').hidden"))
    run(browser, code="n = 20")
    run(browser, code="str(n + 1)")
    assert text(browser, "results") == "'21'"

    browser.evaluate("window.confirm = () => true")
    click(browser, f'#sandboxes [value="{box.id}"] + .kill')
    eventually(lambda: box.id[:8] not in text(browser, "sandboxes"))
    assert box.info().status == 404 and server.metric("sandboxes{") == 1


def test_files_reach_the_code_exactly(browser, serve, tmp_path):
    server = serve("--memory", 64, key=None)
    odd, large = tmp_path / "~é & <b>%41+.bin", tmp_path / "large"
    odd.write_bytes(bytes(range(256)) * 4000)
    large.write_bytes(bytes(80 << 20))
    browser.open(server.url)
    upload(browser, odd)
    for _ in range(2):
        run(browser, code=f"open({odd.name!r}, 'rb').read() == bytes(range(256)) * 4000")
        assert text(browser, "results") == "True"

    click(browser, "#new-sandbox")
    eventually(lambda: "running" in text(browser, "sandboxes"))
    run(browser, code=f"open({odd.name!r}, 'w').write('changed')")
    run(browser, code=f"open({odd.name!r}).readlines()")
    assert text(browser, "results") == "['changed']"
    upload(browser, large)
    assert run(browser).startswith("large could not be sent: ")


def test_what_the_code_prints_or_displays_cannot_run_or_connect(browser, server):
    browser.open(server.url)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        markup = f"""
            <img src=x onerror="top.document.title='ran'"><script>top.document.title='ran'</script>
            <link rel=preconnect href={url}><link rel=stylesheet href={url}><img src={url} srcset={url}>
            <meta http-equiv=refresh content="0;url={url}"><iframe src={url}></iframe>
            <video poster={url}></video>
            <style>@import '{url}'; p {{ background: url({url}) }} #key {{ display: none }}</style>
            <form action={url}><input name=attributes></form><svg><image href={url} /></svg>
            <p id=key style="cursor: url({url}), auto"><a href={url} ping={url}>shown</a></p>"""
        code = f"class H:\n  _repr_html_ = lambda _: {markup!r}\ndisplay(H())\nprint({markup!r})\n1/0"
        assert run(browser, key=server.key, code=code).startswith("error")
        assert markup in text(browser, "results") and "ZeroDivisionError" in text(browser, "results")
        assert in_frame(browser, "inner.querySelector('p').textContent") == "shown"
        assert (
            in_frame(browser, "inner.querySelectorAll('script, link, meta, form, [href], [src]').length") == 0
        )
        assert not in_frame(browser, "frame.sandbox.contains('allow-scripts')")
        assert browser.evaluate("[document.title, document.images.length]") == ["Mayfly", 0]
        assert browser.evaluate("getComputedStyle(document.getElementById('key')).display") != "none"
        assert not select.select([listener], [], [], 0.5)[0]


def test_a_styled_table_and_a_plot(browser, server, data_image, tmp_path):
    (tmp_path / "sales.csv").write_text("month,north,south\nJan,120,80\nFeb,135,95\nMar,160,70\n")
    browser.open(server.url)
    upload(browser, tmp_path / "sales.csv")
    code = (
        "import pandas as pd\ntable = pd.read_csv('sales.csv', index_col='month')\n"
        "table.plot(figsize=(7, 2.5))\ntable.style.highlight_max(color='yellow').set_caption('Sales')"
    )
    assert run(browser, key=server.key, image="data", code=code).startswith("ok")
    eventually(lambda: browser.evaluate("document.querySelector('#results img').naturalWidth") > 100)
    colour = "frame.contentWindow.getComputedStyle(cell).backgroundColor"
    yellow = f"[...inner.querySelectorAll('td')].filter((cell) => {colour} === 'rgb(255, 255, 0)')"
    assert in_frame(browser, f"{yellow}.map((cell) => cell.textContent)") == ["95", "160"]
    assert in_frame(browser, "Math.abs(frame.clientHeight - inner.body.offsetHeight)") <= 1
    (tmp_path / "page.png").write_bytes(base64.b64decode(browser.ask("Page.captureScreenshot")["data"]))
