"""`python -m gpudpc` is the `gpudpc` command."""

import sys

from gpudpc.cli import main

if __name__ == "__main__":
    sys.exit(main())
