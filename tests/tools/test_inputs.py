import resource
import signal
import struct
import subprocess

import numpy as np
import pytest
import tifffile
from conftest import PROGRAM, Result, refusal, save, shared


def test_layout_of_the_file_does_not_change_the_cells(nuclear, stained, tmp_path):
    stack = np.stack([nuclear // 7, nuclear])
    tifffile.imwrite(tmp_path / "plain.tif", stack, byteorder=">", rowsperstrip=3, photometric="minisblack")
    assert "--channel" in refusal("stain", tmp_path / "plain.tif", "-o", tmp_path / "a")
    assert "--pixel-size" in refusal("stain", tmp_path / "plain.tif", "-o", tmp_path / "a", "--channel", 1)
    assert not (tmp_path / "a").exists()
    assert Result(tmp_path / "plain.tif", tmp_path / "a", "--channel", 1, "--pixel-size", 1).rows == stained.rows


def test_imagej_with_a_display_colour(nuclear, tmp_path):
    blue = np.zeros((3, 256), np.uint16)
    blue[2] = np.arange(256) * 257
    pixels = (nuclear[200:400, 300:500] // 32).astype(np.uint8)
    tifffile.imwrite(
        tmp_path / "a.tif", pixels, imagej=True, colormap=blue, resolution=(1.25, 1.25), metadata={"unit": "um"}
    )
    result = Result(tmp_path / "a.tif", tmp_path)
    assert result.summary["provenance"]["input"]["pixel_size_um"] == 0.8
    assert result.image.dtype == np.uint8
    assert np.array_equal(result.image[0], pixels)


@pytest.mark.parametrize("change", [lambda a: a * 2, lambda a: a + 1000], ids=["exposure", "offset"])
def test_exposure_and_offset_leave_the_counts(change, nuclear, stained, tmp_path):
    result = Result(save(tmp_path / "a.ome.tif", change(nuclear)), tmp_path)
    assert result.counts == pytest.approx(stained.counts, rel=0.03)


def test_glass_has_no_signal_and_no_cells(nuclear, stained, tmp_path):
    padded = np.random.default_rng(1).normal(400, 12, (1500, 1700)).astype(np.uint16)
    blank = Result(save(tmp_path / "blank.ome.tif", padded), tmp_path)
    assert blank.counts == {"total": 0, "cd3": 0, "cd8": 0}
    assert not blank.image[1:].any()
    assert "No tissue" in blank.summary["notices"][0]

    padded[701:1401, 333:1433] = nuclear
    result = Result(save(tmp_path / "padded.ome.tif", padded), tmp_path)
    assert result.counts == pytest.approx(stained.counts, rel=0.01)
    assert not result.image[1:, :620].any()
    assert result.image[1].max() > 20


@pytest.mark.parametrize("size", [(1, 1), (3, 1500), (1025, 33)])
def test_tiny_and_thin_images(size, nuclear, tmp_path):
    assert Result(save(tmp_path / "a.ome.tif", np.resize(nuclear[300:], size)), tmp_path).image.shape == (3, *size)


def test_bad_images_are_refused_with_the_cause(slide, nuclear, tmp_path):
    def cause(data):
        (tmp_path / "bad.tif").write_bytes(data)
        message = refusal("stain", tmp_path / "bad.tif", "-o", tmp_path / "out")
        assert not list((tmp_path / "out").glob("*"))
        return message

    assert "not a TIFF" in cause(b"")
    assert "truncated" in cause(slide.read_bytes()[:100_000])
    assert "complex" in cause(save(tmp_path / "a.ome.tif", nuclear.astype(np.complex64)).read_bytes())
    good = save(tmp_path / "a.ome.tif", nuclear, tile=(256, 256), compression="zlib").read_bytes()
    assert "damaged" in cause(good[:300_000] + bytes(5000) + good[305_000:])
    with tifffile.TiffFile(tmp_path / "a.ome.tif") as file:
        at = file.pages[0].tags["ImageWidth"].valueoffset
        sizes_at = file.pages[0].tags["TileByteCounts"].valueoffset
    assert "pixels are missing" in cause(good[:sizes_at] + bytes(4) + good[sizes_at + 4 :])
    assert "damaged" in cause(good[:at] + struct.pack("<I", 2**31 - 1) + good[at + 4 :])
    assert "limits" in cause(save(tmp_path / "a.ome.tif", np.zeros((1, 600_000), np.uint8)).read_bytes())
    assert "No such file" in refusal("stain", tmp_path / "none.tif", "-o", tmp_path / "out")
    assert "not a safetensors" in refusal("stain", slide, "-o", tmp_path / "out", "--model", slide)


@pytest.mark.parametrize("limit_bytes", [1000, 1_200_000, 2_500_000])
def test_a_full_disk_leaves_nothing(limit_bytes, slide, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, limit_bytes))

    assert "free some disk space" in refusal("stain", slide, "-o", tmp_path, preexec_fn=limit)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_nothing_that_looks_finished(number, slide, tmp_path):
    with subprocess.Popen([PROGRAM, "stain", slide, "-o", tmp_path, "--threads", "1"], stderr=subprocess.PIPE) as job:
        assert any(line.startswith(b"staining") for line in job.stderr)
        job.send_signal(number)
        job.communicate()
    assert job.returncode != 0
    partial = [".cells.csv.partial", ".cells.geojson.partial", ".stain.ome.tif.partial"]
    assert sorted(path.name for path in tmp_path.iterdir()) == partial * (number == signal.SIGKILL)


def test_real_tissue(tmp_path):
    path = shared("data/colorectal/train/r4c4.ome.tif")
    result = Result(path, tmp_path)
    real = tifffile.imread(path)
    means = [plane.reshape(32, 64, 32, 64).mean((1, 3)).ravel() for plane in (real[1], result.image[1])]
    assert np.corrcoef(*means)[0, 1] > 0.7
    assert 0 < result.counts["cd8"] < result.counts["cd3"] < result.counts["total"] / 4
