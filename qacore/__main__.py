"""``python -m qacore``."""

import sys

from qacore.cli import main

sys.exit(main())
