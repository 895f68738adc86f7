"""What MCP tells a model of its image and network, and how a large file leaves a sandbox."""

import asyncio
import base64
import json
import os
import random
import re
import subprocess

import mcp
import pytest
from serve.test_mcp import message


def on_stdio(command, *flags):
    return mcp.StdioServerParameters(command=command, args=["mcp", *flags], env=dict(os.environ))


def descriptions(target):
    async def session():
        async with mcp.Client(target) as client:
            return {tool.name: tool.description for tool in (await client.list_tools()).tools}

    return asyncio.run(session())


def test_the_descriptions_tell_of_the_image_and_its_lack_of_a_network(server):
    version = server.run("import sys; print(sys.version.split()[0], end='')")["stdout"]
    told = descriptions(f"{server.url}/mcp?key={server.key}")
    assert f"Python {version}," in told["run_python"] and "pytest" in told["run_python"]
    assert "pandas" not in told["run_python"] and "IPython" not in told["run_python"]
    assert re.search(r"include [^.]*sed.* lacks [^.]*gcc", told["run_command"])
    assert all("There is no network" in told[name] for name in ("run_python", "run_command"))


def test_a_model_reads_what_ipython_displays(command, data_image):
    async def session():
        async with mcp.Client(on_stdio(command, "--image", "data")) as client:
            code = "from IPython.display import *\ndisplay(Markdown('# a'), Latex('$b$'), HTML('<p>c')); [1]"
            return (await client.call_tool("run_python", {"code": code})).content[0].text

    assert asyncio.run(session()) == "# a\n$b$\n<p>c\n[1]\n"


def test_the_descriptions_tell_of_packages_limits_and_destinations(command, server, data_image):
    version = server.run("import pandas; print(pandas.__version__, end='')", image="data")["stdout"]
    flags = ["--image", "data", "--memory", "700", "--allow", "a.test:443", "--allow", "*.b.test"]
    told = descriptions(on_stdio(command, *flags))["run_python"]
    assert f"pandas {version}," in told and "IPython" in told and "700 MiB" in told
    assert told.endswith("only these, over TCP: a.test:443, *.b.test.")
    assert len(told) < 1024  # which is all that some providers take
    assert "every public host" in descriptions(on_stdio(command, "--allow", "*"))["run_command"]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_large_file_is_fetched_without_passing_through_the_model(command, server, transport, mode):
    target = on_stdio(command) if transport == "stdio" else f"{server.url}/mcp?key={server.key}"
    binary, text = random.Random(1).randbytes(1 << 20), "é,€\r\n" * 150_000

    async def session():
        async with mcp.Client(target, mode=mode) as client:
            box = (await client.call_tool("create_sandbox", {})).structured_content
            code = (
                "import random; open('é #1?%41.zip', 'wb').write(random.Random(1).randbytes(1 << 20))\n"
                "open('a.csv', 'w').write('é,€\\r\\n' * 150_000)"
            )
            await client.call_tool("run_python", {"code": code, **box})

            async def read(path, **arguments):
                result = await client.call_tool("read_file", {"path": path, **arguments, **box})
                assert not result.is_error, result
                return result.content

            async def pieces(path, **arguments):
                offset = ["", "0"]
                while offset:
                    piece, note = await read(path, offset=int(offset[1]), **arguments)
                    assert len(piece.text.encode()) <= 50_000
                    yield piece.text
                    offset = re.search(r"next offset is (\d+)", note.text)

            for path, content, arguments, kind, shown_max in [
                ("é #1?%41.zip", binary, {}, "application/zip", 400),
                ("é #1?%41.zip", binary, {"encoding": "base64"}, "application/zip", 400),
                ("a.csv", text.encode(), {}, "text/csv", 51_000),
            ]:
                *shown, link = await read(path, **arguments)
                assert sum(len(block.text.encode()) for block in shown) < shown_max
                assert (link.type, link.name, link.size) == ("resource_link", path, len(content))
                [fetched] = (await client.read_resource(link.uri)).contents
                assert (fetched.mime_type, base64.b64decode(fetched.blob)) == (kind, content)

            assert "".join([piece async for piece in pieces("a.csv")]) == text
            encoded = [piece async for piece in pieces("é #1?%41.zip", encoding="base64")]
            assert base64.b64decode("".join(encoded)) == binary
            assert (await client.call_tool("read_file", {"path": "a.csv", "offset": 2 << 20, **box})).is_error

            assert (await client.list_resources()).resources == []
            [template] = (await client.list_resource_templates()).resource_templates
            assert template.uri_template.startswith("mayfly://sandbox/")
            for uri, cause in [
                (f"{link.uri}.absent", "does not exist"),
                (f"{link.uri}%00", "NUL"),
                ("file:///etc/passwd", "a resource's URI is"),
                ("mayfly://sandbox/0/a.csv", "no such sandbox"),
            ]:
                with pytest.raises(mcp.MCPError, match=cause):
                    await client.read_resource(uri)
            await client.call_tool("close_sandbox", box)

    asyncio.run(session())


def test_a_revision_without_links_gets_the_address_as_text(command):
    with subprocess.Popen(
        [command, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:

        def ask(method, **params):
            print(json.dumps(message(method, **params)), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"]

        ask("initialize", protocolVersion="2025-03-26")
        box = ask("tools/call", name="create_sandbox")["structuredContent"]
        [note] = ask("tools/call", name="read_file", arguments={"path": "/bin/bash", **box})["content"]
        [fetched] = ask("resources/read", uri=re.search(r"mayfly://[^,]+", note["text"])[0])["contents"]
        assert base64.b64decode(fetched["blob"]).startswith(b"\x7fELF")
