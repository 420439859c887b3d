#!/usr/bin/env python3
"""Trains rows of the paper's Table 2 and the compact recipe, and prints their figures on unseen regions as Markdown."""

import argparse
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tifffile
from program import PROGRAM, SHARED

ROWS = ("MCD", "D", "pix2pix", "Regression", "compact")
COLUMNS = {
    "relative_mir": "Relative MIR",
    "left_out_share": "Left out",
    "pearson": "Pearson",
    "auroc": "AUROC",
    "average_precision": "AP",
    "f1": "F1",
    "region_error": "Count error by region",
}


def images(name: str, folder: Path) -> tuple[list[str], list[str]]:
    """The arguments that name the images to train on, and those that name the unseen ones."""
    if name == "colorectal":
        levels = ["--stain-white", "90", "--positive-level", "20"]
        train, unseen = (["--group", str(SHARED / "data/colorectal" / part), *levels] for part in ("train", "val"))
        return train, unseen
    pixels = tifffile.imread(SHARED / "data/tonsil.ome.tif")
    metadata = {"axes": "CYX", "PhysicalSizeX": 0.325, "Channel": {"Name": ["DNA", "CD3D", "CD8A"]}}
    left, right = folder / "tonsil-left.ome.tif", folder / "tonsil-right.ome.tif"
    for path, part in (left, pixels[..., :-1024]), (right, pixels[..., -1024:]):
        tifffile.imwrite(path, part, ome=True, photometric="minisblack", metadata=metadata)
    return [str(left)], [str(right)]


def measure(row: str, model: Path, train: list[str], unseen: list[str], args: argparse.Namespace) -> str:
    size = ["--steps", str(args.compact_steps)]
    if row != "compact":  # a run that goes black is finished all the same, so that its row has figures
        size = ["--filters", str(args.filters), "--steps", str(args.steps), "--batch", "8", "--patience", "1000000"]
    common = ["--threads", "1", "--quiet"]
    size += ["--normalisation", args.normalisation]
    if not model.exists():
        subprocess.run([PROGRAM, "train", *train, "-o", model, "--recipe", row, *size, *common], check=True, stdout=2)
    command = [PROGRAM, "evaluate", model, *unseen, "-o", model.with_suffix(""), "--json", *common]
    figures = json.loads(subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout)

    def shown(key: str, stain: str) -> str:
        value = figures[stain][key]
        return "n/a" if value is None else f"{value:.0%}" if key.endswith(("share", "error")) else f"{value:.2f}"

    return f"| {row} | " + " | ".join(f"{shown(key, 'cd3')} / {shown(key, 'cd8')}" for key in COLUMNS) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=("tonsil", "colorectal"))
    parser.add_argument("folder", type=Path, help="for the models and their reports; finished models are kept")
    parser.add_argument("--rows", nargs="+", default=ROWS)
    parser.add_argument("--normalisation", choices=("from-background", "from-mean"), default="from-background")
    parser.add_argument("--filters", type=int, default=16)
    parser.add_argument("--steps", type=int, default=1240)
    parser.add_argument("--compact-steps", type=int, default=3000)
    parser.add_argument("--jobs", type=int, default=2, help="runs at once, on one thread each")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    train, unseen = images(args.data, args.folder)
    with ThreadPoolExecutor(args.jobs) as pool:
        lines = pool.map(
            lambda row: measure(
                row, args.folder / f"{args.data}-{args.normalisation}-{row}.model", train, unseen, args
            ),
            args.rows,
        )
        print("| CD3 / CD8 | " + " | ".join(COLUMNS.values()) + " |\n" + "|---" * (1 + len(COLUMNS)) + "|")
        for line in lines:
            print(line, flush=True)


if __name__ == "__main__":
    main()
