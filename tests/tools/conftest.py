"""Runs the built program as a user would, and reads its files with other people's readers."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import tifffile

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("SCANSTAIN", str(ROOT / "build/scanstain"))
sys.path += [str(ROOT / "tools/benchmarks"), str(ROOT / "tools/client"), str(Path(PROGRAM).parent)]

from service_process import ServiceProcess  # noqa: E402


def run(*arguments, **options):
    return subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True, check=False, **options)


def succeed(*arguments):
    result = run(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def refusal(*arguments, **options):
    result = run(*arguments, **options)
    assert 0 < result.returncode < 128, result.stderr
    return result.stderr


def shared(name):
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"{path} is absent")
    return path


def save(path, pixels, pixel_um=1.0, names=("Hoechst",), **options):
    metadata = {"axes": "CYX"[-pixels.ndim :], "PhysicalSizeX": pixel_um, "PhysicalSizeY": pixel_um}
    metadata["Channel"] = {"Name": list(names)}
    tifffile.imwrite(path, pixels, ome=True, photometric="minisblack", metadata=metadata, **options)
    return path


class Result:
    def __init__(self, source, folder, *options):
        succeed("stain", source, "-o", folder, *options)
        self.folder = folder
        self.summary = json.loads((folder / "summary.json").read_text())
        self.counts = self.summary["cells"]
        self.rows = list(csv.DictReader((folder / "cells.csv").read_text().splitlines()))
        self.image = tifffile.imread(folder / "stain.ome.tif")


@pytest.fixture(scope="session")
def slide(tmp_path_factory):
    path = tmp_path_factory.mktemp("slide") / "synthetic.ome.tif"
    succeed("synth", "-o", path, "--width", 1100, "--height", 700, "--pixel-size", 1, "--with-stains")
    return path


@pytest.fixture(scope="session")
def nuclear(slide):
    return tifffile.imread(slide)[0]


@pytest.fixture(scope="session")
def stained(slide):
    return Result(slide, slide.parent / "result")


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    with ServiceProcess(tmp_path_factory.mktemp("service") / "data") as process:
        yield process
