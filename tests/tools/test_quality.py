"""Flagged tiles, warnings about a whole slide, and intervals."""

import json

import numpy as np
import pytest
import tifffile
from conftest import save, shared, succeed, table_of


@pytest.fixture(scope="module")
def nuclei(tmp_path_factory):
    path = tmp_path_factory.mktemp("quality") / "slide.ome.tif"
    succeed("synth", "-o", path, "--width", 1400, "--height", 1000, "--pixel-size", 1)
    return tifffile.imread(path).astype(float)


def blurred(pixels, sigma_px):
    squares = np.fft.fftfreq(pixels.shape[0])[:, None] ** 2 + np.fft.rfftfreq(pixels.shape[1]) ** 2
    return np.fft.irfft2(np.fft.rfft2(pixels) * np.exp(-2 * (np.pi * sigma_px) ** 2 * squares), pixels.shape)


def stained(pixels, folder, pixel_um=1.0, *options):
    noisy = pixels + np.random.default_rng(1).normal(0, 3, pixels.shape)
    path = save(folder / "slide.ome.tif", noisy.clip(0, 65535).astype(np.uint16), pixel_um)
    succeed("stain", path, "-o", folder / "out", *options)
    return json.loads((folder / "out/summary.json").read_text())


def test_a_good_slide_has_no_flag_and_its_probabilities_add_up_to_its_expected_counts(nuclei, tmp_path):
    summary = stained(nuclei, tmp_path)
    assert (summary["quality"]["warnings"], summary["flagged_area_mm2"]) == ([], 0)
    tiles, cells = table_of(tmp_path / "out/quality.csv"), table_of(tmp_path / "out/cells.csv")
    assert sum(float(tile["tissue_area_mm2"]) for tile in tiles) == pytest.approx(summary["tissue_area_mm2"], abs=1e-3)
    assert all(0 <= float(cell["CD8_probability"]) <= float(cell["CD3_probability"]) <= 1 for cell in cells)
    for name, interval in summary["intervals"].items():
        expected = sum(float(cell[f"{name.upper()}_probability"]) for cell in cells)
        assert interval["expected"] == pytest.approx(expected, abs=0.1)
        assert interval["low"] < expected < interval["high"]
    assert "90% interval" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(("flag", "warning"), [("blurred", "out-of-focus"), ("saturated", "saturated")])
def test_a_spoilt_part_is_flagged_and_left_out_of_the_densities(flag, warning, nuclei, tmp_path):
    spoilt = blurred(nuclei, 4) if flag == "blurred" else np.where(nuclei > np.quantile(nuclei, 0.9), 70_000, nuclei)
    outline = {"type": "Polygon", "coordinates": [[[0, 0], [1400, 0], [1400, 1000], [0, 1000]]]}
    (tmp_path / "all.json").write_text(json.dumps(outline))
    summary = stained(np.hstack([nuclei[:, :1000], spoilt[:, 1000:]]), tmp_path, 1, "--regions", tmp_path / "all.json")
    assert warning in summary["quality"]["warnings"]
    tiles = summary["quality"]["flagged_tiles"]
    assert {tile["flag"] for tile in tiles} == {flag}
    assert min(tile["x"] + tile["width"] for tile in tiles) > 1000
    assert 0.1 < summary["flagged_area_mm2"] / summary["tissue_area_mm2"] < 0.5
    kept = summary["cells"]["total"] - summary["flagged_cells"]["total"]
    centres = [(float(cell["X_centroid"]), float(cell["Y_centroid"])) for cell in table_of(tmp_path / "out/cells.csv")]
    on_tiles = sum(0 <= x - t["x"] < t["width"] and 0 <= y - t["y"] < t["height"] for x, y in centres for t in tiles)
    assert summary["flagged_cells"]["total"] == pytest.approx(on_tiles, abs=2)
    density = kept / (summary["tissue_area_mm2"] - summary["flagged_area_mm2"])
    assert summary["cells_per_mm2"]["total"] == pytest.approx(density)
    assert summary["regions"][0]["cells_per_tissue_mm2"]["total"] == pytest.approx(density, rel=0.002)
    assert "left out of the densities" in (tmp_path / "out/report.html").read_text()


def test_results_without_probabilities_or_quality_still_open(nuclei, tmp_path):
    summary, out = stained(nuclei[:500, :500], tmp_path), tmp_path / "out"
    added = ("intervals", "quality", "flagged_area_mm2", "flagged_cells")
    (out / "summary.json").write_text(json.dumps({key: value for key, value in summary.items() if key not in added}))
    lines = (out / "cells.csv").read_text().splitlines()
    (out / "cells.csv").write_text("".join(line.rsplit(",", 2)[0] + "\n" for line in lines))
    succeed("cohort", out, "-o", tmp_path / "cohort.csv")
    (row,) = table_of(tmp_path / "cohort.csv")
    assert (row["status"], int(row["total"]), row["cd3_low"]) == ("done", summary["cells"]["total"], "")
    assert json.loads(succeed("sections", "cells", out, "-o", tmp_path / "cells.tif"))["virtual CD3"] > 0
    assert stained(nuclei[:500, :500], tmp_path, 1, "--statistics", out / "summary.json")["cells"] == summary["cells"]


@pytest.mark.parametrize("pixel_um", [3, 1 / 3])
def test_a_wrong_pixel_size_is_noticed(pixel_um, nuclei, tmp_path):
    assert "pixel-size" in stained(nuclei[:700, :700], tmp_path, pixel_um)["quality"]["warnings"]


def test_a_real_membrane_stain_is_not_taken_for_nuclei(tmp_path):
    nuclear, cd3, _ = tifffile.imread(shared("data/colorectal/train/r4c4.ome.tif"))[:, :768, :768]
    assert stained(nuclear + 20.0, tmp_path, 1.3)["quality"]["warnings"] == []
    assert "not-nuclear" in stained(cd3 + 20.0, tmp_path, 1.3)["quality"]["warnings"]
