"""`python -m mnemolog`."""

import sys

from mnemolog.cli import main

if __name__ == "__main__":
    sys.exit(main())
