"""Runs the built program as a user would, and reads its files with other people's readers."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("SCANSTAIN", str(ROOT / "build/scanstain"))
sys.path += [str(ROOT / "tools/benchmarks"), str(ROOT / "tools/client"), str(Path(PROGRAM).parent)]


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


def info_of(path, *options):
    return json.loads(succeed("info", path, "--json", *options))


def pixels_of(path, *options):
    """Every channel as the program reads it."""
    output = path.parent / "converted.ome.tiff"
    succeed("convert", path, "-o", output, *options)
    pixels = tifffile.imread(output)
    output.unlink()
    return pixels


def table_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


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


def save_stained(path, pixels):
    return save(path, pixels, names=("Hoechst", "CD3", "CD8"))


def write_parts(folder, planes, xml_in):
    """A file for each channel. The XML is in a "companion", in the "first" or in "all"."""

    def xml(uuid, body):
        return f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{uuid}">{body}</OME>'

    places = (
        f'<TiffData FirstC="{c}" IFD="0"><UUID FileName="c{c}.ome.tif">urn:uuid:{c}</UUID></TiffData>' for c in (1, 0)
    )
    image = (
        f'<Image><Pixels DimensionOrder="XYZCT" SizeX="{planes.shape[2]}" SizeY="{planes.shape[1]}" SizeC="2" '
        f'PhysicalSizeX="1"><Channel Name="FITC"/><Channel Name="405" Fluor="DAPI"/>{"".join(places)}</Pixels></Image>'
    )
    main = "set.companion.ome" if xml_in == "companion" else "c0.ome.tif"
    if xml_in == "companion":
        (folder / main).write_text(xml(9, image))
    for c, plane in enumerate(planes):
        body = image if xml_in == "all" or main == f"c{c}.ome.tif" else f'<BinaryOnly MetadataFile="{main}"/>'
        tifffile.imwrite(folder / f"c{c}.ome.tif", plane, description=xml(c, body), metadata=None, ome=False)


def card_of(model):
    return json.loads(succeed("model", "info", model, "--json"))["card"]


def arrays_of(path):
    """The arrays of a safetensors file."""
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    entries = {name: entry for name, entry in json.loads(content[8:start]).items() if name != "__metadata__"}
    return {
        name: np.frombuffer(content[start:][slice(*entry["data_offsets"])], np.float32).reshape(entry["shape"])
        for name, entry in entries.items()
    }


class Result:
    def __init__(self, source, folder, *options):
        succeed("stain", source, "-o", folder, *options)
        self.folder = folder
        self.summary = json.loads((folder / "summary.json").read_text())
        self.counts = self.summary["cells"]
        self.rows = table_of(folder / "cells.csv")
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
def small_slide(slide):
    return save_stained(slide.parent / "small.ome.tif", tifffile.imread(slide)[:, 200:520, 300:812])


@pytest.fixture(scope="session")
def trained(slide):
    model = slide.parent / "trained.model"
    succeed("train", "--group", slide, slide, "-o", model, "--steps", 150, "--crop", 48, "--learning-rate", 0.01)
    return model


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    from service_process import ServiceProcess  # it needs protobuf, which the tests of files do not

    with ServiceProcess(tmp_path_factory.mktemp("service") / "data") as process:
        yield process
