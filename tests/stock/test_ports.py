"""Real web servers in `dev`, reached through `mayfly serve`."""

import os

import pytest
from serve.harness import Server, eventually
from serve.ports import Site

NODE = """
require("http").createServer((request, reply) => request.pipe(reply)).listen(8000, "localhost")
"""
AIOHTTP = """
from aiohttp import web
async def echo(request):
    return web.Response(body=await request.read())
async def talk(request):
    await (socket := web.WebSocketResponse()).prepare(request)
    await socket.send_str("hi")
    async for message in socket:
        await socket.send_str(message.data.upper())
    return socket
app = web.Application(client_max_size=1 << 26)
app.add_routes([web.post("/", echo), web.get("/socket", talk)])
web.run_app(app, port=8000)
"""
TORNADO = """
import tornado.ioloop, tornado.web, tornado.websocket
class Echo(tornado.web.RequestHandler):
    def post(self):
        self.write(self.request.body)
class Talk(tornado.websocket.WebSocketHandler):
    def open(self):
        self.write_message("hi")
    def on_message(self, message):
        self.write_message(message.upper())
tornado.web.Application([("/", Echo), ("/socket", Talk)]).listen(8000)
tornado.ioloop.IOLoop.current().start()
"""
COMMANDS = {
    "node": ["node", "-e", NODE],
    "aiohttp": ["python3", "-c", AIOHTTP],
    "tornado": ["python3", "-c", TORNADO],
}


@pytest.fixture(scope="module")
def server(command, installed, tmp_path_factory):
    environment = {"MAYFLY_HOME": os.environ["MAYFLY_STOCK_HOME"]}
    started = Server(
        command, tmp_path_factory.mktemp("server"), "--image", installed("dev"), environment=environment
    )
    yield started
    started.close()


@pytest.mark.parametrize("name", COMMANDS)
def test_a_server_is_reached_before_and_after_a_pause(server, name):
    site = Site(server.create(autoResume={"enabled": True}))
    site.box.value(f"import subprocess; subprocess.Popen({COMMANDS[name]})")
    eventually(lambda: site.call().status != 502)
    for _ in range(2):
        body = os.urandom(1 << 20)
        assert site.call("/", "POST", body).body == body
        if name != "node":
            with site.websocket() as (connection, stream):
                connection.sendall(b"\x81\x82\0\0\0\0ab" + b"\x88\x82\0\0\0\0\x03\xe8")
                assert stream.read() == b"\x81\x02AB\x88\x02\x03\xe8"
        assert site.box.control("pause").status == 204
