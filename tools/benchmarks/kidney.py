#!/usr/bin/env python3
"""Measures glomerulus segmentation on the validation kidney, and a whole analysis of sections that are made from it."""

import argparse
import csv
import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image
from program import PROGRAM, SHARED, output_of, run_ours
from scipy import ndimage, spatial

PIXEL_UM, TILE_PX = 2, 512
STAINS = np.array([[0.650, 0.704, 0.286], [0.268, 0.570, 0.776], [0.2139, 0.8511, 0.4779]], np.float32)
MARKERS = {"CD68": 0, "CD163": 25, "CD206": 160, "MS4A4A": -80}  # with each section's angle


def validation_slide() -> tuple[Path, Any]:
    (image,) = (SHARED / "data/kidney/val/images").iterdir()
    return image, tifffile.imread(image.parent.parent / "masks" / image.name) > 0


def counterstained(image: Path) -> Any:
    """Optical densities of haematoxylin alone, as under immunohistochemistry. They follow the PAS picture's red."""
    return 0.8 * np.log10(240 / tifffile.imread(image)[..., 0].clip(24, 240).astype(np.float32))


def painted(*amounts: Any) -> Any:
    return np.stack([245 * 10 ** -sum(a * w for a, w in zip(amounts, colour)) for colour in STAINS.T], -1).astype(
        np.uint8
    )


def segmentation(folder: Path, _: argparse.Namespace) -> None:
    image, truth = validation_slide()
    tifffile.imwrite(folder / "pale.tif", painted(counterstained(image)))
    true_labels, true_count = ndimage.label(truth)
    for name, path in ("PAS", image), ("simulated haematoxylin", folder / "pale.tif"):
        start = time.perf_counter()
        output_of(PROGRAM, "segment", "glomeruli", path, "--pixel-size", PIXEL_UM, "-o", folder / "labels.tif", "-q")
        seconds = time.perf_counter() - start
        labels = tifffile.imread(folder / "labels.tif")
        both = truth & (labels > 0)
        print(
            f"{name}: pixel F1 {2 * both.sum() / (truth.sum() + (labels > 0).sum()):.3f};",
            f"{len(np.unique(true_labels[both]))} of {true_count} found,",
            f"{labels.max() - len(np.unique(labels[both]))} false; {seconds:.1f} s",
        )


def write_section(path: Path, picture: Any, degrees: float, zoom: float, phase: float) -> Any:
    """Turns, enlarges and bends the picture. Returns the map from the section's complex pixels to the picture's."""
    width, height = (round(side * zoom) for side in picture.size)

    def to_picture(place: Any) -> Any:
        turned = (place - complex(width, height) / 2) / zoom * np.exp(1j * np.radians(degrees))
        bend = 30 * (np.sin(turned.imag / 600 + phase) + 1j * np.sin(turned.real / 700 + 2 * phase))
        return turned + bend + complex(*picture.size) / 2

    def tiles() -> Iterator[Any]:
        for y in range(0, height, TILE_PX):
            for x in range(0, width, TILE_PX):
                corners = to_picture(complex(x, y) + TILE_PX * np.array([0, 1j, 1 + 1j, 1])).view(float).tolist()
                size, how = (TILE_PX, TILE_PX), Image.Resampling.BILINEAR
                yield np.asarray(picture.transform(size, Image.Transform.QUAD, corners, how, fillcolor=(245,) * 3))

    layout: dict[str, Any] = {"shape": (height, width, 3), "dtype": np.uint8, "tile": (TILE_PX, TILE_PX)}
    tifffile.imwrite(path, tiles(), compression="jpeg", metadata={"PhysicalSizeX": PIXEL_UM / zoom}, **layout)
    return to_picture


def stack(folder: Path, arguments: argparse.Namespace) -> None:
    image, truth = validation_slide()
    nuclei, random = counterstained(image), np.random.default_rng(1)
    inflamed = ndimage.zoom(random.uniform(size=(8, 8)) ** 3, np.divide(nuclei.shape, 8), np.float32, order=1)
    results = arguments.keep or folder / "out"
    command: list[object] = ["sections", "analyse", "-q", "-o", results]
    maps = []
    for phase, (marker, degrees) in enumerate(MARKERS.items()):
        seeds = [(random.random(nuclei.shape, np.float32) < inflamed / 200) & (nuclei > 0.08) for _ in range(2)]
        cells = [np.float32(0.6) * ndimage.binary_dilation(seed, iterations=2) for seed in seeds]
        path = folder / f"{marker}.ome.tif"
        maps.append(write_section(path, Image.fromarray(painted(nuclei, *cells)), degrees, arguments.zoom, phase))
        command += [path, "--markers", f"CD3=dab,{marker}=fast-red"]
    seconds, peak_mb, message = run_ours(*command)
    print(message.splitlines()[0])
    with (results / "matches.csv").open() as file:
        rows = list(csv.DictReader(file))
    labels, count = ndimage.label(truth)
    tree = spatial.KDTree(np.array(ndimage.center_of_mass(truth, labels, range(1, count + 1)))[:, ::-1])
    right = 0
    for row in rows:
        places = np.array([to(complex(float(row[f"{a}_x"]), float(row[f"{a}_y"]))) for a, to in zip("abcd", maps)])
        distances, nearest = tree.query(np.c_[places.real, places.imag])
        right += len(set(nearest)) == 1 and max(distances) < 50
    figures = {"megapixels_each": round(truth.size * arguments.zoom**2 / 1e6), "seconds": round(seconds, 1)}
    print(json.dumps(figures | {"peak_memory_mb": peak_mb, "glomeruli": count, "rows": len(rows), "right": int(right)}))


def main() -> None:
    tasks = {task.__name__: task for task in (segmentation, stack)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=tasks)
    parser.add_argument("--zoom", type=float, default=4.5, help="of the stack's sections; 4.5 is a gigapixel each")
    parser.add_argument("--keep", type=Path, help="a folder for the stack's results")
    arguments = parser.parse_args()
    for task in arguments.tasks:
        with tempfile.TemporaryDirectory() as folder:
            tasks[task](Path(folder), arguments)


if __name__ == "__main__":
    main()
