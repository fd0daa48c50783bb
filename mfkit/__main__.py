"""`python -m mfkit`."""

import sys

from mfkit.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
