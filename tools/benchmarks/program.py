"""What the benchmarks share: where things are, and how to run the program."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("SCANSTAIN", str(ROOT / "build/scanstain"))
SHARED = Path(os.environ.get("SCANSTAIN_SHARED", ROOT.parent / "shared"))


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout
