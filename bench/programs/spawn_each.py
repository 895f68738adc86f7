"""Times a new process for each test, with no sandbox.

Its argument is JSON with `command` and `inputs`. It prints JSON: the milliseconds in all, and the outputs.
"""

import json
import os
import shutil
import sys
import time

request = json.loads(sys.argv[1])
path, environment, outputs = shutil.which(request["command"][0]), dict(os.environb), []
assert path
start = time.perf_counter()
for text in request["inputs"]:
    (stdin, feed), (drain, stdout) = os.pipe(), os.pipe()
    os.write(feed, text.encode())
    os.close(feed)
    actions = [(os.POSIX_SPAWN_DUP2, stdin, 0), (os.POSIX_SPAWN_DUP2, stdout, 1)]
    child = os.posix_spawn(path, request["command"], environment, file_actions=actions)
    os.close(stdin)
    assert os.waitpid(child, 0)[1] == 0
    os.close(stdout)
    outputs.append(os.read(drain, 4096).decode())
    os.close(drain)
print(json.dumps([(time.perf_counter() - start) * 1000, outputs]))
