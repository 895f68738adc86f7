"""MCP on both transports: through the official client, and by hand where that cannot misbehave."""

import asyncio
import base64
import json
import os
import subprocess

import mcp
import pytest
from serve.harness import eventually

PNG = b"\x89PNG\r\n\x1a\n...."
VERSION = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
META = {VERSION: "2026-07-28", CAPABILITIES: {}}


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_official_client(command, server, transport, mode, version):
    target = f"{server.url}/mcp?key={server.key}"
    if transport == "stdio":
        target = mcp.StdioServerParameters(command=command, args=["mcp"], env=dict(os.environ))

    async def session():
        async with mcp.Client(target, mode=mode) as client:

            async def say(tool, failed=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert result.is_error == failed, result
                return result.content[0].text if result.content[0].type == "text" else result.content[0]

            assert client.protocol_version == version
            names = {tool.name for tool in (await client.list_tools()).tools}
            assert names == {
                "run_python",
                "run_command",
                "read_file",
                "write_file",
                "create_sandbox",
                "close_sandbox",
            }

            assert await say("run_python", code="x = 6; print('a'); x * 7") == "a\n42\n"
            assert "NameError" in await say("run_python", True, code="x")
            assert await say("run_command", True, command="echo out; exit 2") == "out\n[Exit status 2.]"
            long = await say("run_python", code="print('start' + 'é' * 10**6 + 'end')")
            assert long.startswith("start") and long.endswith("end\n") and "bytes left out" in long
            assert len(long) < 50000 and "\ufffd" not in long

            box = (await client.call_tool("create_sandbox", {})).structured_content
            await say("write_file", path="n", content="20", **box)
            await say("run_python", code="n = int(open('n').read())", **box)
            assert await say("run_python", code="n + 1", **box) == "21\n"
            await say("run_command", command="cat n n > m", **box)
            assert await say("read_file", path="m", **box) == "2020"
            assert "does not exist" in await say("read_file", True, path="absent", **box)

            await say(
                "write_file", path="p", content=base64.b64encode(PNG).decode(), encoding="base64", **box
            )
            shown = await say(
                "run_python", code="class P:\n  _repr_png_ = lambda _: open('p', 'rb').read()\nP()", **box
            )
            for image in (shown, await say("read_file", path="p", **box)):
                assert (image.mime_type, base64.b64decode(image.data)) == ("image/png", PNG)

            await say("close_sandbox", **box)
            assert "no such sandbox" in await say("run_python", True, code="n", **box)
            assert '"code" must be' in await say("run_python", True, code=5)
            with pytest.raises(mcp.MCPError, match="Unknown tool"):
                await client.call_tool("nothing", {})

    asyncio.run(session())
    assert server.metric("sandboxes{") == 0


def message(method, identity=0, **params):
    return {"jsonrpc": "2.0", "id": identity, "method": method, "params": params}


def test_the_rules_of_http(server):
    def post(body, **headers):
        reply = server.call(
            "POST", "/mcp", body, {name.replace("_", "-"): value for name, value in headers.items()}
        )
        return reply.status, reply.body and reply.json.get("error", {}).get("code")

    modern = message("tools/list", _meta=META)
    agreeing = {"MCP_Protocol_Version": "2026-07-28", "Mcp_Method": "tools/list"}
    assert post(message("ping")) == post(modern, **agreeing) == (200, None)
    assert post({"jsonrpc": "2.0", "method": "notifications/initialized"}) == (202, b"")
    assert post(modern) == post(modern, **agreeing | {"Mcp_Method": "ping"}) == (400, -32020)
    assert post(modern | {"method": "no"}, **agreeing | {"Mcp_Method": "no"}) == (404, -32601)
    assert post(message("no")) == (200, -32601)
    assert post(message("ping"), MCP_Protocol_Version="1999-01-01") == (400, -32022)
    assert post(b"{") == (400, -32700) and post([message("ping")]) == (400, -32600)
    assert post(message("ping"), Origin="http://other.test") == (403, "forbidden")
    assert server.call("GET", "/mcp").status == 405

    post(
        message(
            "tools/call",
            name="run_python",
            arguments={"code": ""},
            _meta={"mayfly/metadata": {"risk": "low"}},
        )
    )
    assert server.audit(route="/mcp", metadata={"risk": "low"})


def post_stateless(server, body, name=None):
    headers = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": body["method"], "Mcp-Name": name}
    reply = server.call("POST", "/mcp", body, headers)
    assert reply.json["id"] == body["id"]
    return reply.status, reply.json.get("error", {}).get("code")


def encoded(name):
    return f"=?base64?{base64.b64encode(name.encode()).decode()}?="


def test_a_name_in_a_header_may_be_encoded(server):
    def call(name, header):
        return post_stateless(server, message("tools/call", name=name, _meta=META), header)

    assert call("run_python", "run_python") == call("run_python", encoded("run_python")) == (200, None)
    for unknown in ("世界", " padded ", "a\0b", "", encoded("run_python")):
        assert call(unknown, encoded(unknown)) == (400, -32602)
    right = encoded("run_python")
    for wrong in (
        None,
        "run",
        encoded("run_command"),
        right.replace("base", "BASE"),
        right.replace("==?", "?"),
    ):
        assert call("run_python", wrong) == (400, -32020)
    assert (
        call(right, right) == call("é", "é".encode()) == call("run_python\0", "run_python") == (400, -32020)
    )


def test_a_stateless_request_must_describe_itself(server):
    for meta in (
        {},
        {VERSION: "2026-07-28"},
        {CAPABILITIES: {}},
        META | {CAPABILITIES: []},
        META | {VERSION: 1},
    ):
        assert post_stateless(server, message("tools/list", _meta=meta)) == (400, -32602)
    assert server.call("POST", "/mcp", message("server/discover")).json["error"]["code"] == -32602
    for removed in ("ping", "initialize"):
        assert post_stateless(server, message(removed, _meta=META)) == (404, -32601)


def test_an_id_that_cannot_be_read_is_left_out(server):
    for body in (b"{", [], *(message("ping", wrong) for wrong in (None, True, [1], float("nan")))):
        reply = server.call("POST", "/mcp", body)
        assert (reply.status, set(reply.json)) == (400, {"jsonrpc", "error"})
    assert server.call("POST", "/mcp", {"id": "mine", "method": "ping"}).json["id"] == "mine"


def start_stdio(command, log):
    arguments = [command, "mcp", "--wall-timeout", "1000", "--audit-log", log]
    return subprocess.Popen(arguments, **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE))


def send_all(process, *messages):
    process.stdin.writelines(json.dumps(each).encode() + b"\n" for each in messages)
    process.stdin.flush()


def test_stdio_goes_on_while_its_replies_are_not_read(command, tmp_path):
    with start_stdio(command, tmp_path / "audit") as process:
        send_all(process, *(message("tools/list", number) for number in range(3000)))
        send_all(process, message("tools/call", 3000, name="run_command", arguments={"command": "true"}))
        eventually(lambda: '"kind":"command"' in (tmp_path / "audit").read_text())
        replies, _ = process.communicate()
    assert process.returncode == 0
    assert sorted(json.loads(line)["id"] for line in replies.splitlines()) == list(range(3001))


def test_stdio_ends_when_no_reply_can_be_written(command, tmp_path):
    with start_stdio(command, tmp_path / "audit") as process:
        process.stdout.close()
        send_all(process, message("tools/call", 1, name="run_command", arguments={"command": "sleep 999"}))
        send_all(process, message("ping", 2))
        assert process.wait(60) == 1 and b"cannot write the replies" in process.stderr.read()


def test_stdio_answers_out_of_order_and_cancels(command, tmp_path):
    log = tmp_path / "audit"
    arguments = [command, "mcp", "--wall-timeout", "1000", "--audit-log", log]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def send(line):
            print(line if isinstance(line, str) else json.dumps(line), file=process.stdin, flush=True)

        send(message("tools/call", "slow", name="run_command", arguments={"command": "sleep 999"}))
        send("not JSON")
        assert json.loads(process.stdout.readline())["error"]["code"] == -32700
        send(message("tools/call", 2**70, name="run_python", arguments={"code": "1 + 1"}))
        assert json.loads(process.stdout.readline())["id"] == 2**70
        send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "slow"}})
        eventually(lambda: '"kind":"command"' in log.read_text())
        send(message("ping", "last"))
        rest, _ = process.communicate()
    assert process.returncode == 0 and [json.loads(line)["id"] for line in rest.splitlines()] == ["last"]


def test_other_languages(command, judge_home):
    target = mcp.StdioServerParameters(command=command, args=["mcp"], env={"MAYFLY_HOME": judge_home})

    async def session():
        async with mcp.Client(target) as client:

            async def say(language, code, **arguments):
                result = await client.call_tool(
                    "run_program", {"language": language, "code": code, **arguments}
                )
                return result.is_error, result.content[0].text

            assert "run_program" in [tool.name for tool in (await client.list_tools()).tools]
            echo = "#include <stdio.h>\n"
            echo += 'int main(int n, char **v) { printf("%c %s", getchar(), v[1]); return N; }'
            assert await say("c", echo.replace("N", "0"), stdin="x", args=["y"]) == (False, "x y")
            assert await say("c", echo.replace("N", "3"), stdin="x", args=["y"]) == (
                True,
                "x y\n[Exit status 3.]",
            )
            failed, text = await say("c", echo)
            assert failed and "undeclared" in text and text.endswith("[Failed: the code does not compile.]")
            assert "is not supported" in (await say("cobol", ""))[1]

    asyncio.run(session())
