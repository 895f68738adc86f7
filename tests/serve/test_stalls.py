"""A sandbox whose process on the host has stalled still answers every call, with an error."""

import json
import os
import signal
import struct
import time
from concurrent.futures import ThreadPoolExecutor

from serve.harness import eventually, is_alive


def sandbox_and_its_process(server):
    box = server.create()
    box.value("import time; x = 1")
    before = {pid: run_time_ns(pid) for pid in server.children()}
    box.value("sum(range(10**7))")
    return box, max(before, key=lambda pid: run_time_ns(pid) - before[pid])


def run_time_ns(pid):
    with open(f"/proc/{pid}/schedstat") as statistics:
        return int(statistics.read().split()[0])


def last_frame_of_command(box, line):
    message = json.dumps({"process": {"cmd": "/bin/sh", "args": ["-c", line]}}).encode()
    body = box.call("POST", "/process.Process/Start", struct.pack(">BI", 0, len(message)) + message).body
    while 5 + (size := struct.unpack_from(">I", body, 1)[0]) < len(body):
        body = body[5 + size :]
    return json.loads(body[5:])


def running_cell(box, process, **fields):
    connection, response = box.begin("print(1); time.sleep(9999)", **fields)
    os.kill(process, signal.SIGSTOP)
    lines = {line["type"]: line for line in map(json.loads, response.read().splitlines())}
    connection.close()
    assert lines["end_of_execution"]["status"] == "internal_error"
    return lines["error"]["value"]


def running_command(box, process):
    with ThreadPoolExecutor() as threads:
        frame = threads.submit(last_frame_of_command, box, "touch begun; sleep 9999")
        eventually(lambda: box.call("GET", "/files?path=begun").status == 200)
        os.kill(process, signal.SIGSTOP)
        return frame.result()["error"]["message"]


def after_the_stall(call):
    def stall_and_call(box, process):
        os.kill(process, signal.SIGSTOP)
        return call(box)

    return stall_and_call


CALLS = {
    "a cell with a short timeout": lambda box, process: running_cell(box, process, timeout=1),
    "a cell with a long timeout": lambda box, process: running_cell(box, process, timeout=3000),
    "a command with no timeout": running_command,
    "a new cell": after_the_stall(lambda box: box.execute("x")["error"]["value"]),
    "a download": after_the_stall(lambda box: box.call("GET", "/files?path=/etc/hosts").json["message"]),
    "its metrics": after_the_stall(lambda box: box.control("metrics", method="GET").json["message"]),
    "a pause": after_the_stall(lambda box: box.control("pause").json["message"]),
}


def test_no_call_waits_for_ever(serve):
    server = serve()
    bystander = server.create()
    victims = [sandbox_and_its_process(server) for _ in CALLS]
    with ThreadPoolExecutor(len(CALLS)) as threads:
        answers = [
            threads.submit(call, *victim) for call, victim in zip(CALLS.values(), victims, strict=True)
        ]
    for name, answer in zip(CALLS, answers, strict=True):
        assert "the VM's process stopped answering" in answer.result(), name
    eventually(lambda: not any(is_alive(process) for _, process in victims))
    assert bystander.value("6 * 7") == "42"


def test_a_short_stall_loses_nothing(serve):
    box, process = sandbox_and_its_process(serve())
    os.kill(process, signal.SIGSTOP)
    with ThreadPoolExecutor() as threads:
        value = threads.submit(box.value, "x")
        time.sleep(1.5)
        os.kill(process, signal.SIGCONT)
    assert value.result() == "1"
