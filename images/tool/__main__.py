"""What `mayfly image` runs. Its first two arguments are Mayfly's prefix and the user's data folder."""

import sys
from pathlib import Path

from mayfly_image.command import main
from mayfly_image.store import Store

sys.exit(main(Store(Path(sys.argv[1]), Path(sys.argv[2])), sys.argv[3:]))
