#!/usr/bin/env python3
"""Measures matching and registration: on the paper's synthetic sections, real glomeruli, and real pairs of sections."""

import argparse
import itertools
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image
from program import PROGRAM, SHARED, output_of

PAIRS = [("Izd2-29-041-w35_HE", "Izd2-29-041-w35_proSPC"), ("Rat-Kidney_HE", "Rat-Kidney_PanCytokeratin")]


def shares(score: dict[str, Any]) -> str:
    return f"{score['sensitivity']:.3f} / {score['precision']:.3f}"


def synthetic(_: Path) -> None:
    for case in (["--shift=5"], ["--shift=11"], ["--shift=3", "--unpaired=0.5"]):
        for repeats in (50, 1000):
            command = [PROGRAM, "sections", "experiment", *case, "--repeats", repeats, "--method"]
            print(
                *case,
                repeats,
                *(shares(json.loads(output_of(*command, method))) for method in ("paper", "local")),
                sep=" | ",
            )


def bent_sections(
    points: Any, amplitude: float, wavelength: float, jitter: float, seed: int, folder: Path
) -> list[Path]:
    """Three waves bend the second section, and each section lacks a tenth. Returns the two tables and the truth."""
    random = np.random.default_rng(seed)
    moved = points + random.normal(0, jitter, points.shape)
    for direction, sway, phase in random.uniform(0, 2 * np.pi, (3, 3)):
        wave = np.sin(points @ [np.cos(direction), np.sin(direction)] * 2 * np.pi / wavelength + phase)
        moved += amplitude / 3 * wave[:, None] * [np.cos(sway), np.sin(sway)]
    a, b = (random.permutation(len(points))[: len(points) * 9 // 10] for _ in range(2))
    truth = np.stack(np.intersect1d(a, b, return_indices=True)[1:], 1)
    paths = [folder / name for name in ("a.csv", "b.csv", "truth.csv")]
    for path, table, header in zip(paths, [points[a], moved[b], truth], ["x,y", "x,y", "a,b"]):
        np.savetxt(path, table, "%.2f", ",", header=header, comments="")
    return paths


def score_of(tables: list[Path], max_distance: float, method: str) -> Any:
    options = ["--truth", tables[2], "--max-distance", max_distance, "--method", method]
    return json.loads(output_of(PROGRAM, "sections", "match", *tables[:2], *options))


def glomeruli(folder: Path) -> None:
    from scipy import ndimage

    slides = []
    for path in sorted((SHARED / "data/kidney").glob("*/masks/*.tif")):
        labels, count = ndimage.label(mask := tifffile.imread(path)[::2, ::2] > 0)
        slides.append(4 * np.array(ndimage.center_of_mass(mask, labels, range(1, count + 1))))  # in um
    for amplitude, wavelength, jitter in [(150, 8000, 10), (300, 8000, 15), (450, 6000, 20), (600, 12_000, 10)]:
        figures = []
        for method in ("paper", "local"):
            scores = [
                score_of(bent_sections(points, amplitude, wavelength, jitter, seed, folder), amplitude + 100, method)
                for points in slides
                for seed in range(10)
            ]
            right, wrong, missed = (sum(score[key] for score in scores) for key in ("tp", "fp", "fn"))
            figures.append(shares({"sensitivity": right / (right + missed), "precision": right / (right + wrong)}))
        print(f"up to {amplitude} um, waves of {wavelength} um, jitter {jitter} um", *figures, sep=" | ")


def speed(folder: Path) -> None:
    for count in (10_000, 100_000):
        points = np.random.default_rng(1).uniform(0, 55 * count**0.5, (count * 10 // 9 + 1, 2))
        tables = bent_sections(points, 60, 1500, 3, 1, folder)
        for method in ("paper", "local"):
            start = time.perf_counter()
            score = score_of(tables, 80, method)
            print(count, method, f"{time.perf_counter() - start:.2f} s", shares(score), sep=" | ")


def register(a: Path, b: Path) -> Any:
    job = subprocess.run([PROGRAM, "sections", "register", "-q", a, b], capture_output=True, text=True)
    return json.loads(job.stdout) if job.returncode == 0 else job.stderr.strip()


def registration(folder: Path) -> None:
    data = SHARED / "data/sections"
    for names in PAIRS:
        a, b = (np.loadtxt(data / f"{name}.csv", delimiter=",", skiprows=1)[:, 1:] @ [1, 1j] for name in names)
        a, b = (a[:69], b[:69]) if "Kidney" in names[0] else (a, b)
        turn = np.exp(1j * np.angle(np.sum((b - b.mean()) * np.conj(a - a.mean()))))
        best = np.median(np.abs(turn * (a - a.mean()) + b.mean() - b))
        picture, ratios, agreement = Image.open(data / f"{names[1]}.jpg"), [], []
        for index, degrees in enumerate([0, *range(13, 360, 31)]):
            turned = picture.rotate(degrees, Image.Resampling.BICUBIC, True, fillcolor=("white", "black")[index % 2])
            turned.save(folder / "b.png", compress_level=1)
            moved = (b - complex(*picture.size) / 2) * np.exp(-1j * np.radians(degrees)) + complex(*turned.size) / 2
            found = register(data / f"{names[0]}.jpg", folder / "b.png")
            if isinstance(found, str):
                raise RuntimeError(f"{names} at {degrees} degrees: {found}")
            mapped = [1, 1j] @ np.array(found["matrix"]) @ [a.real, a.imag, np.ones(len(a))]
            ratios.append(round(float(np.median(np.abs(mapped - moved)) / best), 2))
            agreement.append(round(found["credibility"], 1))
        print(names[0], f"best fit {best:.1f} px", "ours over that:", ratios, "credibility:", agreement)
        # A stand-in for fluorescence: bright where the picture absorbs red, as haematoxylin does.
        glow = np.log(256 / (np.asarray(picture)[..., 0] + 1.0)) ** 1.5 * 4000 + 300
        tifffile.imwrite(folder / "b.tif", np.random.default_rng(1).poisson(glow[::-1, ::-1]).astype(np.uint16))
        found = register(data / f"{names[0]}.jpg", folder / "b.tif")
        mapped = [1, 1j] @ np.array(found["matrix"]) @ [a.real, a.imag, np.ones(len(a))]
        error = np.median(np.abs(mapped - (complex(*picture.size) - b)))
        print(f"as fluorescence: {error / best:.2f}, credibility {found['credibility']:.1f}")


def unrelated(folder: Path) -> None:
    paths = [
        *sorted((SHARED / "data/sections").glob("*.[jp][pn]g")),
        *sorted((SHARED / "data/kidney/train/images").iterdir()),
    ]
    paths += sorted((SHARED / "data/colorectal/train").iterdir())[:3]
    for index, path in enumerate(paths):  # all of one size, which is the hardest case
        output_of(PROGRAM, "convert", path, "-o", folder / "a.tif", "-q")
        picture = Image.fromarray(tifffile.imread(folder / "a.tif", key=int("colorectal" not in str(path))))
        picture.resize([round(side * 900 / max(picture.size)) for side in picture.size]).save(folder / f"{index}.png")
    results = [
        register(folder / f"{i}.png", folder / f"{j}.png")
        for i, j in itertools.combinations(range(len(paths)), 2)
        if paths[i].name[:4] != paths[j].name[:4]
    ]
    scores = [
        float(one.split("angles by ")[1].split()[0]) if isinstance(one, str) else one["credibility"] for one in results
    ]
    print(
        len(results),
        "pairs,",
        sum(not isinstance(one, str) for one in results),
        "accepted; the highest:",
        sorted(scores)[-5:],
    )


def main() -> None:
    tasks = {task.__name__: task for task in (synthetic, glomeruli, speed, registration, unrelated)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=tasks)
    for task in parser.parse_args().tasks:
        with tempfile.TemporaryDirectory() as folder:
            tasks[task](Path(folder))


if __name__ == "__main__":
    main()
