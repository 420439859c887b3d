"""Results in the programs that people open them with. tools/check-consumers installs those and runs this."""

import json
import os
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from conftest import Result, save, shared, succeed, table_of
from shapely.geometry import shape

scimap, ome_types, zarr = map(pytest.importorskip, ["scimap", "ome_types", "zarr"])

from czi_writer import JPEG_XR, Subblock, comb, metadata, write_czi  # noqa: E402

CORNER = np.s_[-2000:, -2000:]


def bio_formats(path):
    command = ["java", "-cp", os.environ["BIOFORMATS_JAR"], Path(__file__).with_name("Describe.java"), path]
    return [
        json.loads(line) for line in subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    ]


def check_image(path, names, pixel_um):
    """Returns each level's corner, once the three readers agree."""
    described = ome_types.from_tiff(path, validate=True).images[0].pixels
    assert [channel.name for channel in described.channels] == names
    assert described.physical_size_x == pytest.approx(pixel_um)
    with tifffile.TiffFile(path) as file:
        levels = file.series[0].levels
        arrays = [zarr.open(file.aszarr(level=level), mode="r") for level in range(len(levels))]
        corners = [array[(..., *CORNER)].reshape(len(names), *np.minimum(array.shape[-2:], 2000)) for array in arrays]
    found = bio_formats(path)
    assert len(found) == len(levels) * len(names)
    for plane in found:
        assert (plane["height"], plane["width"]) == levels[plane["level"]].shape[-2:]
        assert (plane["name"], plane["um"]) == (names[plane["channel"]], pytest.approx(pixel_um))
        assert plane["crc"] == zlib.crc32(corners[plane["level"]][plane["channel"]].tobytes())
    return corners


def test_the_image_and_the_labels(slide, nuclear, tmp_path):
    Result(slide, tmp_path, "--labels")
    levels = check_image(tmp_path / "stain.ome.tif", ["Hoechst", "virtual CD3", "virtual CD8"], 1)
    assert np.array_equal(levels[0][0], nuclear)
    check_image(tmp_path / "cell-labels.ome.tif", ["CellID"], 1)


def test_scimap_takes_the_markers_and_positions(stained):
    cells = scimap.pp.mcmicro_to_scimap([str(stained.folder / "cells.csv")], remove_dna=False, log=False)
    assert list(cells.var_names) == ["nuclear", "virtual_CD3", "virtual_CD8"]
    assert cells.obs["CellID"].tolist() == [int(row["CellID"]) for row in stained.rows]
    assert cells.obs["X_centroid"].tolist() == [float(row["X_centroid"]) for row in stained.rows]
    assert cells.obs["CD3_positive"].sum() == stained.counts["cd3"]
    assert np.allclose(cells.X[:, 1], [float(row["virtual_CD3"]) for row in stained.rows])


def test_results_lie_on_the_scenes_as_bio_formats_shows_them(nuclear, tmp_path):
    subblocks = [
        Subblock(part[y : y + 330, x : x + 420].copy(), x - 9000 + 2000 * scene, y + 77, {"S": scene, "M": m}, JPEG_XR)
        for scene, part in enumerate([nuclear, nuclear[100:600, 50:900]])
        for m, (x, y) in enumerate(comb(part.shape[1], part.shape[0], 420, 330))
    ]
    path = write_czi(tmp_path / "a.czi", subblocks, metadata(["H3342"], 0.9, ["a", "b"]))
    succeed("stain", path, "-o", tmp_path)
    theirs = bio_formats(path)
    assert len(theirs) == 2
    for scene in theirs:
        ours = bio_formats(tmp_path / f"scene-{scene['series']}/stain.ome.tif")[0]
        assert ours == {**scene, "series": 0, "um": pytest.approx(scene["um"])}


def check_cells(folder):
    """Every polygon is valid, and every CellID has pixels near its centroid in the label image."""
    rows = table_of(folder / "cells.csv")
    features = json.loads((folder / "cells.geojson").read_text())["features"]
    assert len(features) == len(rows) > 0
    assert all(shape(feature["geometry"]).is_valid for feature in features)
    labels = tifffile.imread(folder / "cell-labels.ome.tif")
    assert np.array_equal(np.flatnonzero(np.bincount(labels.ravel())), np.arange(len(rows) + 1))
    own = [labels[int(float(row["Y_centroid"])), int(float(row["X_centroid"]))] == int(row["CellID"]) for row in rows]
    assert np.mean(own) > 0.99
    return len(rows)


def test_real_tissue(tmp_path):
    slides = [shared("data/colorectal/train"), shared("data/tonsil.ome.tif"), shared("data/formats/akoya/pathml")]
    succeed("stain", *slides, "-o", tmp_path, "--labels")
    print(sum(check_cells(tmp_path / row["folder"]) for row in table_of(tmp_path / "cohort.csv")), "cells")


def test_the_coarsest_pixels(tmp_path):
    pixels = tifffile.imread(shared("data/colorectal/train/r4c4.ome.tif"))[0]
    Result(save(tmp_path / "a.ome.tif", pixels[::2, ::2], 2.6), tmp_path, "--labels")
    check_cells(tmp_path)


def test_a_large_slide(tmp_path):
    path = tmp_path / "large.ome.tif"
    succeed("synth", "-o", path, "--width", 66_000, "--height", 60_000, "--pixel-size", 0.227)
    succeed("stain", path, "-o", tmp_path, "--labels")
    assert (tmp_path / "stain.ome.tif").stat().st_size > 2**32
    levels = check_image(tmp_path / "stain.ome.tif", ["Hoechst", "virtual CD3", "virtual CD8"], 0.227)
    assert np.array_equal(levels[0][0], zarr.open(tifffile.imread(path, aszarr=True, level=0), mode="r")[CORNER])
    check_image(tmp_path / "cell-labels.ome.tif", ["CellID"], 0.227)
    counts = json.loads((tmp_path / "summary.json").read_text())["cells"]
    features = json.loads((tmp_path / "cells.geojson").read_text())["features"]
    assert counts["total"] > 1e6 > len(features) == counts["cd3"]
    assert all(shape(feature["geometry"]).is_valid for feature in features)
    print(counts, {file.name: file.stat().st_size for file in tmp_path.iterdir()})
    for file in tmp_path.iterdir():
        file.unlink()
