"""What the benchmarks share: where things are, and how to run the program."""

import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("SCANSTAIN", str(ROOT / "build/scanstain"))
SHARED = Path(os.environ.get("SCANSTAIN_SHARED", ROOT.parent / "shared"))


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def run_ours(*arguments: object) -> tuple[float, int, str]:
    """Seconds, peak megabytes and the output. A direct child of this process would count our memory as its own."""
    start = time.perf_counter()
    job = subprocess.run(["time", "-f", "%M", PROGRAM, *map(str, arguments)], capture_output=True, text=True)
    seconds = time.perf_counter() - start
    *errors, kilobytes = job.stderr.splitlines()
    return seconds, round(int(kilobytes) * 1024 / 1e6), job.stdout if job.returncode == 0 else errors[0]
