"""The page at /, in a real browser."""

import base64
import json
import shutil

import pytest
from serve.browser import Browser
from serve.harness import eventually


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


def test_the_example_runs_once_the_key_is_given(browser, server):
    browser.open(server.url)
    assert run(browser) == "This server needs its key."
    assert browser.evaluate("document.activeElement.id") == "key"
    status = run(browser, key=server.key)
    assert status.startswith("ok · CPU") and "round trip" in status
    assert text(browser, "output").startswith("Hello from Python 3.")
    assert "absent" in run(browser, image="absent")


def test_output_streams_and_stop_ends_the_run(browser, serve):
    server = serve(key=None)
    browser.open(server.url)
    press(browser, code="print('started')\nwhile True: pass", timeout="1000")
    eventually(lambda: text(browser, "output") == "started\n")
    assert run(browser) == "Stopped."
    eventually(lambda: server.audit(status="cancelled"))


def test_what_the_code_prints_or_displays_cannot_run(browser, server):
    browser.open(server.url)
    markup = "<img src=x onerror=\"top.document.title='ran'\"><script>top.document.title='ran'</script>"
    code = f"class H:\n  _repr_html_ = lambda _: {markup!r}\ndisplay(H())\nprint({markup!r})\n1/0"
    assert run(browser, key=server.key, code=code).startswith("error, exit code 1")
    assert markup in text(browser, "output") and "ZeroDivisionError" in text(browser, "output")
    frame = "document.querySelector('#results iframe')"
    assert browser.evaluate(f"[{frame}.getAttribute('sandbox'), {frame}.srcdoc]") == ["", markup]
    assert browser.evaluate("[document.title, document.images.length]") == ["Mayfly", 0]


def test_a_plot(browser, server, data_image, tmp_path):
    browser.open(server.url)
    code = "import matplotlib.pyplot as plt\nprint('Squares')\nplt.plot([1, 4, 9, 16])\nplt.show()"
    assert run(browser, key=server.key, image="data", code=code).startswith("ok")
    eventually(lambda: browser.evaluate("document.querySelector('#results img').naturalWidth") > 100)
    (tmp_path / "page.png").write_bytes(base64.b64decode(browser.ask("Page.captureScreenshot")["data"]))
