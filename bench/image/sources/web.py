"""Starts Python's web server as another process, and fetches a file from it 200 times."""

import http.client
import subprocess
import sys

command = [sys.executable, "-u", "-m", "http.server", "0", "--bind", "127.0.0.1", "--directory", "/opt/bench"]
with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
    assert server.stdout
    port = int(server.stdout.readline().partition(" port ")[2].split()[0])
    size = 0
    for _ in range(200):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/few-words.txt")
        size += len(connection.getresponse().read())
    server.terminate()
print(size)
