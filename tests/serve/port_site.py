"""A web server for the tests of ports. It runs in a sandbox, as a cell, and some of its pages misbehave."""

import base64
import hashlib
import http.server
import json
import queue
import socket
import threading
from urllib.parse import unquote_to_bytes

BLOCK = bytes(range(256)) * 256
events = queue.Queue()  # what /events sends next; None ends it
seen = []  # the target of each request
progress = {"sent": 0, "left": 0}


class Site(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *arguments):
        pass

    def answer(self):
        seen.append(self.path)
        name, _, self.argument = self.path[1:].partition("?")
        getattr(self, f"page_{name}", self.page_request)()

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = do_OPTIONS = answer

    def send(self, body, kind="application/json"):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if self.command != "HEAD" else b"")

    def pieces(self):
        if self.headers["Transfer-Encoding"]:
            while size := int(self.rfile.readline(), 16):
                yield self.rfile.read(size)
                self.rfile.readline()
            self.rfile.readline()
        for start in range(0, size := int(self.headers["Content-Length"] or 0), len(BLOCK)):
            yield self.rfile.read(min(len(BLOCK), size - start))

    def page_request(self):
        digest = hashlib.sha256()
        for piece in self.pieces():
            digest.update(piece)
        asked = {"method": self.command, "target": self.path, "headers": self.headers.items()}
        self.send(json.dumps(asked | {"sha256": digest.hexdigest()}).encode())

    def page_late(self):
        events.get()
        self.page_request()

    def page_early(self):
        self.send(b"")
        events.get()
        seen.append(sum(map(len, self.pieces())))

    def page_raw(self):
        self.wfile.write(unquote_to_bytes(self.argument))

    def page_endless_head(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nA: ")
        while True:
            self.wfile.write(b"a" * 65536)

    def page_page(self):
        self.send(b"<title>Mayfly</title>", "text/html")

    def page_worker(self):
        self.send(b"onfetch = (event) => event.respondWith(new Response('worker'))", "text/javascript")

    def page_blocks(self):
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
        try:
            for _ in range(int(self.argument)):
                self.wfile.write(BLOCK)
                progress["sent"] += len(BLOCK)
        except OSError:
            progress["left"] += 1

    def page_events(self):
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: first\n\n")
        for event in iter(events.get, None):
            self.wfile.write(f"data: {event}\n\n".encode())

    def page_socket(self):
        """Greets with a WebSocket frame, and then echoes bytes."""
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.wfile.write(
            b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
            b"Sec-WebSocket-Accept: %s\r\n\r\n\x81\x02hi"
            % base64.b64encode(hashlib.sha1(key.encode()).digest())
        )
        try:
            while piece := self.rfile.read1():
                self.wfile.write(piece)
        except ConnectionResetError:
            progress["left"] += 1


def listen(port, address="0.0.0.0"):
    class Server(http.server.ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in address else socket.AF_INET

        def handle_error(self, *arguments):
            pass

    threading.Thread(target=Server((address, port), Site).serve_forever, daemon=True).start()


listen(8000)
