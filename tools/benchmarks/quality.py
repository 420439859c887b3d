#!/usr/bin/env python3
"""Gives `stain` good and spoilt pieces of real images, and counts what it flags."""

import argparse
import csv
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from camera import Pixels, raw_frames
from PIL import Image
from program import PROGRAM, SHARED

SIDE_UM, RAW_UM = 1000, 0.65


def pieces(files: list[Path]) -> Iterator[tuple[Pixels, float]]:
    """The square with most tissue in each colorectal region, and the quarters of the tonsil field."""
    side = round(SIDE_UM / 1.3)
    for path in files:
        image = tifffile.imread(path)
        squares = [image[:, y : y + side, x : x + side] for y in (0, 640, 1279) for x in (0, 640, 1279)]
        yield max(squares, key=lambda square: (square[0] > 20).sum()), 1.3
    for half in np.split(tifffile.imread(SHARED / "data/tonsil.ome.tif"), 2, 1):
        yield from ((quarter, 0.325) for quarter in np.split(half, 2, 2))


def bin_down(pixels: Pixels, factor: int) -> Pixels:
    return np.asarray(Image.fromarray(pixels).reduce(factor))


def trials(piece: Pixels, pixel_um: float) -> Iterator[tuple[str, Pixels, float]]:
    nuclear, cd3, zoom = piece[0], piece[1], pixel_um / RAW_UM
    raw = raw_frames(nuclear, zoom)
    yield "good", nuclear, pixel_um
    yield "good, raw", raw, RAW_UM
    yield "good, at 2.6 um", raw_frames(bin_down(nuclear, round(2.6 / pixel_um)), 1), 2.6
    yield "CD3", cd3, pixel_um
    yield "CD3, raw", raw_frames(cd3, zoom), RAW_UM
    yield "pixels stated 3x too large", raw, RAW_UM * 3
    yield "pixels stated 3x too small", raw, RAW_UM / 3
    for sigma_um in (1, 3, 8):
        yield f"blur of {sigma_um} um", raw_frames(nuclear, zoom, blur_px=sigma_um / pixel_um), RAW_UM
    yield "saturated", raw_frames(nuclear, zoom, 30), RAW_UM


def judge(pixels: Pixels, pixel_um: float, folder: Path, options: list[str]) -> dict[str, Any]:
    tifffile.imwrite(folder / "piece.tif", pixels)
    command = [PROGRAM, "stain", str(folder / "piece.tif"), f"--pixel-size={pixel_um}", "-o", str(folder), *options]
    subprocess.run(command, check=True, capture_output=True)
    summary = json.loads((folder / "summary.json").read_text())
    with (folder / "quality.csv").open() as file:
        focus = [float(row["focus"]) for row in csv.DictReader(file) if row["focus"]]
    return dict(summary["quality"], focus=np.median(focus) if focus else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to scanstain.")
    parser.add_argument("--data", type=Path, nargs="+", help="colorectal regions (default: all)")
    arguments, options = parser.parse_known_args()
    results: dict[str, list[dict[str, Any]]] = {}
    with tempfile.TemporaryDirectory() as folder:
        for piece in pieces(arguments.data or sorted((SHARED / "data/colorectal").glob("*/*.tif"))):
            for name, pixels, pixel_um in trials(*piece):
                results.setdefault(name, []).append(judge(pixels, pixel_um, Path(folder), options))
    for name, found in results.items():
        kinds = sorted({kind for one in found for kind in one["warnings"]})
        print(
            f"{name}: {sum(bool(one['warnings']) for one in found)} of {len(found)} warned of",
            {kind: sum(kind in one["warnings"] for one in found) for kind in kinds},
            f"{sum(len(one['flagged_tiles']) for one in found)} of {sum(one['tiles'] for one in found)} tiles flagged;",
            *(
                f"{key} {np.percentile([one[key] or 0 for one in found], [0, 10, 50, 90, 100]).round(2)}"
                for key in ("focus", "nucleus_diameter_um", "nuclear_likeness")
            ),
        )


if __name__ == "__main__":
    main()
