#!/usr/bin/env python3
"""Times the generator or a training step beside the peers, or whole synthetic slides from file to finished outputs."""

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
    for name in "inference_modes", "training_modes":
        modes = getattr(bench, name)
        setattr(bench, name, lambda given, modes=modes: (mode for mode in modes(given) if "bf16" not in mode[0]))
bench.main()
"""


def time_beside_peer(job: str, filters: int, batch: int) -> None:
    size = ("--filters", filters, "--batch", batch)
    peers = "".join(
        output_of(sys.executable, "-c", RUN_PEER, job, "--device=cpu", *size, *options)
        for options in (
            [["--compile"]] if job == "infer" else [[], ["--compile"]]
        )  # for training it is one or the other
    )
    ours = output_of(PROGRAM, "bench", job, "--backend", "cpu", *size, "--json")
    best = max(json.loads(line)["patches_per_s"] for line in peers.splitlines())
    ratio = round(json.loads(ours)["patches_per_s"] / best, 2)
    print(peers + ours + json.dumps({"filters": filters, "ours_over_best_peer": ratio}), flush=True)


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
    parser.add_argument("task", choices=("generator", "training", "slides"))
    parser.add_argument("--batch", type=int, help="default: 16, and 8 for training")
    parser.add_argument("--filters", type=int, nargs="+", help="default: 64, and also 16 for training")
    parser.add_argument(
        "--sides", type=int, nargs="+", default=SLIDE_SIDES_PX, help="the largest needs 20 GB in TMPDIR"
    )
    arguments = parser.parse_args()
    if arguments.task != "slides":
        trains = arguments.task == "training"
        for filters in arguments.filters or ((16, 64) if trains else (64,)):
            time_beside_peer("train" if trains else "infer", filters, arguments.batch or (8 if trains else 16))
        return
    for side_px in arguments.sides:
        with tempfile.TemporaryDirectory() as scratch:
            time_slide(side_px, Path(scratch))


if __name__ == "__main__":
    main()
