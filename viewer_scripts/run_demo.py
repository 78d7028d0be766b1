"""Opens demo.pml in PyMOL's window or, where there is no display, writes its picture to demo.png."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def main() -> int:
    pymol = [sys.executable, "-m", "pymol", "-qk"]
    if sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        # Without the second, Mesa leaves PyMOL 3.2.0a0 black once its window is resized.
        environment = {"QT_API": "pyside6", "force_gl_names_reuse": "true", **os.environ}
        return subprocess.call([*pymol, "viewer_scripts/demo.pml", *sys.argv[1:]], cwd=ROOT, env=environment)
    picture = "png demo.png, 1200, 800, ray=1"
    status = subprocess.call([*pymol, "-cy", "viewer_scripts/demo.pml", "-d", picture], cwd=ROOT)
    if status == 0:
        print(f"There is no display, so the picture is in {ROOT / 'demo.png'}")
    return status


if __name__ == "__main__":
    sys.exit(main())
