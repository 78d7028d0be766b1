"""``python -m qacore``."""

import sys

from qacore.cli import run

sys.exit(run())
