#!/usr/bin/env python3
"""Scores the models on the validation data, and measures how far exposure, offset and glass move the counts."""

import argparse
import importlib
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tifffile
from camera import Pixels, raw_frames
from program import PROGRAM, SHARED, output_of

CHANGES: dict[str, Callable[[Pixels], Pixels]] = {
    "double exposure": lambda pixels: pixels.astype(np.uint16) * np.uint16(2),
    "double exposure, clipped to 8 bits": lambda pixels: np.minimum(pixels * 2.0, 255).astype(np.uint8),
    "offset of 100": lambda pixels: pixels.astype(np.uint16) + np.uint16(100),
    "1024 px of glass around": lambda pixels: np.pad(pixels, 1024),
    "301 and 777 px of glass before": lambda pixels: np.pad(pixels, ((301, 0), (777, 0))),
    "turned by 90 degrees": np.rot90,
    "raw frames": lambda pixels: raw_frames(pixels, 4),
    "raw frames, half exposure": lambda pixels: raw_frames(pixels, 4, 0.5),
    "raw frames, double exposure": lambda pixels: raw_frames(pixels, 4, 2),
}


def stain(pixels: Pixels, folder: Path, options: list[str], pixel_um: float = 1.3) -> list[int]:
    copy = folder.with_suffix(".tif")
    tifffile.imwrite(copy, pixels)
    output_of(PROGRAM, "stain", copy, "-o", folder, "--pixel-size", pixel_um, "-q", *options)
    return list(json.loads((folder / "summary.json").read_text())["cells"].values())


def show_change(name: str, changed: Pixels, counts: Pixels) -> None:
    pooled = 100 * (changed.sum(0) / counts.sum(0) - 1)
    each = 100 * (changed / counts - 1)
    print(json.dumps({"change": name, "pooled_percent": pooled.round(2).tolist(), "each": each.round(2).tolist()}))


def with_stepped_statistics(folder: Path, range_steps: int, background_steps: int) -> list[str]:
    """Options for the statistics next to those in `folder`, on the grid that a 16-bit image gets in levels.cpp."""
    summary = json.loads((folder / "summary.json").read_text())
    levels = summary["normalisation"]
    width = levels["white"] - levels["background"]
    levels["background"] += background_steps * 2 ** np.floor(np.log2(width / 640))
    levels["white"] = levels["background"] + width * 2 ** (range_steps / 96)
    (folder / "stepped.json").write_text(json.dumps(summary))
    return ["--statistics", str(folder / "stepped.json")]


def show_coverage(files: list[Path], scratch: Path, options: list[str]) -> None:
    """How often the intervals hold the real count, as score.py finds it, in squares of 256 pixels and whole files."""
    sys.path.insert(0, str(SHARED / "peer"))
    score = importlib.import_module("score")
    corners = [(x, y) for y in range(0, 2048, 256) for x in range(0, 2048, 256)]
    rings = [[[x, y], [x + 256, y], [x + 256, y + 256], [x, y + 256]] for x, y in corners]
    (scratch / "squares.json").write_text(json.dumps([{"type": "Polygon", "coordinates": [ring]} for ring in rings]))
    covered: dict[str, list[bool]] = {}
    for path in files:
        real, folder = tifffile.imread(path), scratch / "squares"
        stain(real[0], folder, [*options, "--regions", str(scratch / "squares.json")])
        summary = json.loads((folder / "summary.json").read_text())
        cells = np.loadtxt(folder / "cells.csv", delimiter=",", skiprows=1, usecols=(5, 4)).astype(int).clip(0, 2047)
        truth = np.ones(len(cells), bool)
        for name, plane in ("cd3", real[1]), ("cd8", real[2]):
            truth &= score.cell_means(plane, cells) >= score.POSITIVE_LEVEL
            counts = np.bincount(cells[:, 0] // 256 * 8 + cells[:, 1] // 256, truth, len(corners))
            areas = [("squares", *pair) for pair in zip(summary["regions"], counts)] + [("files", summary, truth.sum())]
            for kind, area, count in areas:
                if area["cells"]["total"] > 0:
                    ends = area["intervals"][name]
                    covered.setdefault(f"{name} in {kind}", []).append(bool(ends["low"] <= count <= ends["high"]))
    print(json.dumps({name: f"{sum(found)} of {len(found)}" for name, found in covered.items()}))


def score_staining(files: list[Path], scratch: Path, options: list[str], robustness: bool) -> None:
    nuclear = [tifffile.imread(path, key=0) for path in files]
    folders = [scratch / str(index) for index in range(len(files))]
    counts = np.array([stain(pixels, folder, options) for pixels, folder in zip(nuclear, folders)])
    pairs = [path for pair in zip(files, folders) for path in pair]
    print(output_of(sys.executable, SHARED / "peer/score.py", *pairs), end="")
    print(json.dumps({"total, cd3, cd8": counts.tolist()}))
    for name, change in CHANGES.items() if robustness else ():
        pixel_um = 0.325 if name.startswith("raw") else 1.3
        changed = np.array([stain(change(pixels), scratch / "changed", options, pixel_um) for pixels in nuclear])
        show_change(name, changed, counts)
    for steps in ((1, 0), (-1, 0), (0, 1), (0, -1)) if robustness else ():
        stepped = [
            stain(pixels, scratch / "changed", options + with_stepped_statistics(folder, *steps))
            for pixels, folder in zip(nuclear, folders)
        ]
        show_change(f"steps of range and background: {steps}", np.array(stepped), counts)


def score_nuclei(folder: Path, scratch: Path, options: list[str]) -> None:
    matched = found_count = true_count = 0
    for path in sorted((folder / "images").iterdir()):
        truth = tifffile.imread(folder / "masks" / path.name).astype(np.int64).ravel()
        true_areas = np.bincount(truth)
        diameter_px = 2 * np.sqrt(np.median(true_areas[1:][true_areas[1:] > 0]) / np.pi)
        labels = scratch / "labels.tif"
        output_of(PROGRAM, "segment", "nuclei", path, "-o", labels, "--diameter", diameter_px, "-q", *options)
        found = tifffile.imread(labels).astype(np.int64).ravel()
        found_areas = np.bincount(found)
        both = (found > 0) & (truth > 0)
        pairs, shared = np.unique(np.stack([found[both], truth[both]]), axis=1, return_counts=True)
        matched += int(np.sum(3 * shared > found_areas[pairs[0]] + true_areas[pairs[1]]))
        found_count += int(np.count_nonzero(found_areas[1:]))
        true_count += int(np.count_nonzero(true_areas[1:]))
    accuracy = matched / (found_count + true_count - matched)
    print(json.dumps({"true": true_count, "found": found_count, "matched": matched, "accuracy": round(accuracy, 3)}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to scanstain.")
    parser.add_argument("task", choices=("stain", "robustness", "intervals", "nuclei"))
    parser.add_argument("--data", type=Path, nargs="+", help="images, or one folder of nuclei (default: val/)")
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.task == "nuclei":
            score_nuclei(arguments.data[0] if arguments.data else SHARED / "data/nuclei/val", Path(scratch), options)
        else:
            files = arguments.data or sorted((SHARED / "data/colorectal/val").iterdir())
            if arguments.task == "intervals":
                show_coverage(files, Path(scratch), options)
            else:
                score_staining(files, Path(scratch), options, arguments.task == "robustness")


if __name__ == "__main__":
    main()
