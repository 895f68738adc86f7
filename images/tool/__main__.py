"""What `mayfly image` runs. Its first two arguments are Mayfly's prefix and the user's data folder."""

import os
import sys
from pathlib import Path

from mayfly_image.command import main
from mayfly_image.store import Store

try:
    sys.exit(main(Store(Path(sys.argv[1]), Path(sys.argv[2])), sys.argv[3:]))
finally:
    try:
        sys.stdout.flush()
    except OSError as error:
        print(f"mayfly image: cannot write the output: {error.strerror}", file=sys.stderr, flush=True)
        os._exit(1)  # or Python would flush again, and exit with 120
