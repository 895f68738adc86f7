"""Asks HOST:PORT for /health until stdin closes, then prints the slowest answer in milliseconds."""

import http.client
import select
import sys
import time

PAUSE_S = 0.002


def ask_ms(connection: http.client.HTTPConnection) -> float:
    """Return how long one answer took."""
    start = time.perf_counter()
    connection.request("GET", "/health")
    reply = connection.getresponse()
    reply.read()
    if reply.status != 200:
        sys.exit(f"/health gave {reply.status}")
    return (time.perf_counter() - start) * 1000


def main() -> None:
    """Print a line when ready, and the figure at the end."""
    connection = http.client.HTTPConnection(sys.argv[1], timeout=120)
    ask_ms(connection)
    print("ready", flush=True)
    slowest_ms = ask_ms(connection)
    while not select.select([sys.stdin], [], [], PAUSE_S)[0]:
        slowest_ms = max(slowest_ms, ask_ms(connection))
    print(slowest_ms)


main()
