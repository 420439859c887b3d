#!/usr/bin/env python3
"""Times the full-size generator beside the peers, or whole synthetic slides from file to finished outputs."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from program import PROGRAM, SHARED, output_of

SLIDE_SIDES_PX = (2000, 20_000, 63_246)  # the last is 4 gigapixels, with 1.5 million nuclei

# Without bfloat16 instructions the peer's bfloat16 modes are too slow to wait for, so they are left out there.
RUN_PEER = f"""
import sys, torch
sys.path.insert(0, {str(SHARED / "peer")!r})
import bench
if not torch.ops.mkldnn._is_mkldnn_bf16_supported():
    modes = bench.inference_modes
    bench.inference_modes = lambda arguments: (mode for mode in modes(arguments) if "bf16" not in mode[0])
bench.main()
"""


def time_generator(batch: int) -> None:
    peers = output_of(sys.executable, "-c", RUN_PEER, "infer", "--device=cpu", "--compile", "--batch", batch)
    ours = output_of(PROGRAM, "bench", "infer", "--backend", "cpu", "--batch", batch, "--json")
    best = max(json.loads(line)["patches_per_s"] for line in peers.splitlines())
    print(peers + ours + json.dumps({"ours_over_best_peer": round(json.loads(ours)["patches_per_s"] / best, 2)}))


def time_slide(side_px: int, scratch: Path) -> None:
    slide = scratch / "slide.ome.tif"
    made = output_of(PROGRAM, "synth", "-o", slide, "--width", side_px, "--height", side_px, "--pixel-size=0.227", "-q")
    os.sync()
    start = time.perf_counter()
    job = subprocess.Popen([PROGRAM, "stain", slide, "-o", scratch / "out", "-q"], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(job.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit("scanstain stain failed")
    figures = {
        "megapixels": round(side_px**2 / 1e6),
        "nuclei_drawn": next(int(word) for word in made.split() if word.isdigit()),
        "nuclei_found": json.loads((scratch / "out/summary.json").read_text())["cells"]["total"],
        "seconds": round(seconds, 1),
        "megapixels_per_s": round(side_px**2 / 1e6 / seconds, 1),
        "peak_memory_mb": round(usage.ru_maxrss * 1024 / 1e6),
        "output_mb": round(sum(path.stat().st_size for path in (scratch / "out").iterdir()) / 1e6),
    }
    print(json.dumps(figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=("generator", "slides"))
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument(
        "--sides", type=int, nargs="+", default=SLIDE_SIDES_PX, help="the largest needs 20 GB in TMPDIR"
    )
    arguments = parser.parse_args()
    if arguments.task == "generator":
        time_generator(arguments.batch)
        return
    for side_px in arguments.sides:
        with tempfile.TemporaryDirectory() as scratch:
            time_slide(side_px, Path(scratch))


if __name__ == "__main__":
    main()
