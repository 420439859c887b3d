import json
import struct

import numpy as np
import pytest
import tifffile
from conftest import Result, info_of, pixels_of, refusal, run, succeed, table_of

czifile = pytest.importorskip("czifile")
zeiss = pytest.importorskip("pylibCZIrw.czi")

from czi_writer import JPEG, JPEG_XR, RAW, ZSTD, ZSTD_SPLIT, Subblock, comb, metadata, write_czi  # noqa: E402

NAMES = ["Cy3", "H3342", "Cy5"]


def noise(shape, dtype=np.uint16, seed=0):
    return np.random.default_rng(seed).integers(1, 250 if dtype == np.uint8 else 16383, shape).astype(dtype)


def mosaic(channels, compression=JPEG_XR, corner=(-70_000, 31_000), scene=0, quality=1, overlaps_differ=False):
    """With a level of the pyramid, and in another order than that of drawing."""
    subblocks = []
    for channel, image in enumerate(channels):
        for m, (x, y) in enumerate(comb(image.shape[1], image.shape[0], 420, 330)):
            frame = image[y : y + 330, x : x + 420] + np.uint16(m * overlaps_differ)
            axes = {"C": channel, "S": scene, "M": m}
            subblocks.append(Subblock(frame, corner[0] + x, corner[1] + y, axes, compression, quality))
        small = image[::3, ::3].copy()
        subblocks.append(Subblock(small, *corner, {"C": channel, "S": scene}, compression, shrink=3))
    return subblocks[::-1]


def read_by_zeiss(path, channel, scene=0):
    with zeiss.open_czi(str(path)) as file:
        bounds = file.scenes_bounding_rectangle_no_pyramid[scene]
        return file.read(roi=tuple(bounds), plane={"C": channel}, scene=scene)[..., 0]


@pytest.mark.parametrize(
    ("compression", "quality"), [(JPEG_XR, 1), (JPEG_XR, 0.85), (RAW, 1), (ZSTD, 1), (ZSTD_SPLIT, 1)]
)
def test_an_axio_scan_mosaic_reads_as_in_both_independent_readers(compression, quality, slide, tmp_path):
    channels = np.minimum(tifffile.imread(slide)[[1, 0, 2]], 16000)
    subblocks = mosaic(channels, compression, quality=quality, overlaps_differ=True)
    path = write_czi(tmp_path / "a.czi", subblocks, metadata(NAMES, 0.227))
    ours, info = pixels_of(path), info_of(path, "--sums")
    assert (info["pixel_size_um"], info["origin_px"]) == (pytest.approx(0.227), [-70_000, 31_000])
    assert info["channels"] == [{"name": name, "sum": int(plane.sum())} for name, plane in zip(NAMES, ours)]
    assert np.abs(ours.astype(int) - channels).mean() < 60
    assert np.array_equal(ours, [read_by_zeiss(path, channel) for channel in range(3)])
    if compression in (ZSTD, ZSTD_SPLIT):
        return  # the czifile for Python 3.11 is older than zstd in CZI
    drawn = np.zeros_like(ours)
    with czifile.CziFile(path) as file:
        for entry, ours_written in reversed(list(zip(file.subblock_directory, subblocks))):
            if ours_written.shrink == 1:
                frame = np.squeeze(entry.data_segment().data())
                y, x = ours_written.y - 31_000, ours_written.x + 70_000
                drawn[ours_written.axes["C"], y : y + frame.shape[0], x : x + frame.shape[1]] = frame
    assert np.array_equal(ours, drawn)


@pytest.mark.parametrize(
    "options", ["uncompressed:", "zstd0:ExplicitLevel=1", "zstd1:ExplicitLevel=1;PreProcess=HiLoByteUnpack"]
)
@pytest.mark.parametrize(
    ("dtype", "samples"), [(np.uint8, 1), (np.uint16, 1), (np.float32, 1), (np.uint8, 3), (np.uint16, 3)]
)
def test_files_from_zeiss_own_writer(options, dtype, samples, tmp_path):
    image = noise((90, 1300, samples), dtype)
    with zeiss.create_czi(str(tmp_path / "a.czi"), compression_options=options) as file:
        file.write(image[:, :1100], location=(-5, 7))
        file.write(image[:, 1150:], location=(1145, 7))
        file.write_metadata(channel_names={0: "DAPI"}, scale_x=0.5e-6, scale_y=0.5e-6)
    image[:, 1100:1150] = 0
    assert np.array_equal(pixels_of(tmp_path / "a.czi"), np.squeeze(image.transpose(2, 0, 1)[::-1]))
    info = info_of(tmp_path / "a.czi")
    assert (info["channels"][0]["name"], info["pixel_size_um"]) == ("DAPI", pytest.approx(0.5))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_colours_in_jpeg_xr(dtype, tmp_path):
    image = noise((50, 70, 3), dtype)
    path = write_czi(tmp_path / "a.czi", [Subblock(image, compression=JPEG_XR)], metadata(["Bright"], 1))
    assert np.array_equal(pixels_of(path), image.transpose(2, 0, 1))


def test_masks_jpeg_display_names_and_channels_of_different_types(tmp_path):
    under, over, valid = noise((40, 61)), noise((40, 61), seed=1), noise((40, 61), seed=2) % 2 == 1
    subblocks = [
        Subblock(under, axes={"M": 0}),
        Subblock(over, axes={"M": 1}, valid=valid),
        Subblock(np.full((40, 61), 99, np.uint8), axes={"C": 1}, compression=JPEG),
    ]
    path = write_czi(tmp_path / "a.czi", subblocks, metadata(["DAPI", "FITC"], 1, only_for_display=True))
    assert np.array_equal(pixels_of(path), [np.where(valid, over, under), np.full((40, 61), 99)])
    assert [channel["name"] for channel in info_of(path)["channels"]] == ["DAPI", "FITC"]


@pytest.fixture(scope="module")
def two_scenes(nuclear, tmp_path_factory):
    """Their rectangles overlap, as those of neighbouring sections do."""
    parts = [nuclear, nuclear[100:500, 200:800]]
    subblocks = mosaic([parts[0] // 2, parts[0]]) + mosaic([parts[1] // 2, parts[1]], corner=(-69_500, 31_400), scene=1)
    return write_czi(tmp_path_factory.mktemp("czi") / "two.czi", subblocks, metadata(NAMES[:2], 1, ["left", "right"]))


def test_each_scene_gets_results_on_its_own_grid(two_scenes, nuclear, stained, tmp_path):
    succeed("stain", two_scenes, "-o", tmp_path)
    assert table_of(tmp_path / "scene-0/cells.csv") == stained.rows
    assert np.array_equal(tifffile.imread(tmp_path / "scene-1/stain.ome.tif")[0], read_by_zeiss(two_scenes, 1, 1))
    alone = Result(two_scenes, tmp_path / "alone", "--scene", 1)
    assert alone.rows == table_of(tmp_path / "scene-1/cells.csv")
    assert alone.summary["provenance"]["input"]["origin_px"] == [-69_500, 31_400]
    whole = json.loads((tmp_path / "summary.json").read_text())
    assert whole["cells"]["total"] == stained.counts["total"] + alone.counts["total"]
    assert [(row["scene_name"], row["folder"]) for row in table_of(tmp_path / "cohort.csv")] == [
        ("left", "scene-0"),
        ("right", "scene-1"),
    ]
    assert "0 to 1" in refusal("stain", two_scenes, "-o", tmp_path / "none", "--scene", 2)


def test_a_damaged_scene_leaves_the_others(two_scenes, tmp_path):
    data = two_scenes.read_bytes()
    start = data.index(b"II\xbc", data.index(b"II\xbc") + 1)  # the first is the pyramid's
    (tmp_path / "a.czi").write_bytes(data[: start + 4] + bytes(300) + data[start + 304 :])
    assert "JPEG XR" in refusal("stain", tmp_path / "a.czi", "-o", tmp_path / "out")
    assert [row["status"] for row in table_of(tmp_path / "out/cohort.csv")] == ["failed", "done"]
    assert not (tmp_path / "out/summary.json").exists()


def test_damaged_jpeg_xr_never_brings_the_program_down(tmp_path):
    data = write_czi(tmp_path / "a.czi", [Subblock(noise((150, 200)), compression=JPEG_XR)], "").read_bytes()
    start, random, codes = data.index(b"II\xbc"), np.random.default_rng(3), set()
    for _ in range(40):
        damaged = np.frombuffer(data, np.uint8).copy()
        damaged[start + random.integers(0, 220, 3)] = random.integers(0, 256, 3)
        damaged.tofile(tmp_path / "a.czi")
        codes.add(run("info", tmp_path / "a.czi", "--sums").returncode)
    assert 1 in codes <= {0, 1}


def test_unfinished_and_absurd_files_are_refused_with_the_cause(tmp_path):
    data = write_czi(tmp_path / "a.czi", [Subblock(noise((20, 30)))], metadata(["DAPI"], 1)).read_bytes()

    def cause(at, value):
        (tmp_path / "a.czi").write_bytes(data[:at] + value + data[at + len(value) :] if value else data[:at])
        return refusal("info", tmp_path / "a.czi", "--sums")

    directory = data.index(b"ZISRAWDIRECTORY") + 32
    assert "truncated" in cause(len(data) // 2, b"")
    assert "unfinished" in cause(32 + 52, bytes(8))
    assert "limit" in cause(directory, struct.pack("<i", 2**31 - 1))
    assert "limit" in cause(directory + 128 + 32 + 8, struct.pack("<ifi", 2**31 - 1, 0, 2**31 - 1))
    assert "too short" in cause(directory + 128 + 32 + 8, struct.pack("<ifi", 400_000, 0, 400_000))
    assert "compression" in cause(directory + 128 + 18, struct.pack("<i", 101))


def test_training_takes_every_scene(slide, tmp_path):
    channels = tifffile.imread(slide)
    subblocks = mosaic(channels[:, :, :550], ZSTD) + mosaic(channels[:, :, 550:], ZSTD, scene=1)
    write_czi(tmp_path / "a.czi", subblocks, metadata(["H3342", "CD3", "CD8"], 1))
    succeed("train", tmp_path, "-o", tmp_path / "a.model", "--steps", 2, "--crop", 48)
    succeed("evaluate", tmp_path / "a.model", tmp_path / "a.czi", "-o", tmp_path / "out")
    assert "a.czi scene-1" in (tmp_path / "out/evaluation.json").read_text()
