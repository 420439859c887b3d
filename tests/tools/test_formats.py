"""TIFF, PNG and JPEG in their variety, as other people's libraries write them."""

import json
import struct
import zlib

import numpy as np
import pytest
import tifffile
from conftest import Result, info_of, pixels_of, refusal, save, succeed, table_of, write_parts

imagecodecs = pytest.importorskip("imagecodecs")
Image = pytest.importorskip("PIL.Image")


def noise(shape, dtype=np.uint16, most=120):
    return np.random.default_rng(1).integers(0, most, shape).astype(dtype)


def sums_of(path, *options):
    return [channel["sum"] for channel in info_of(path, "--sums", *options)["channels"]]


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize("order", "<>")
def test_every_type_byte_order_layout_and_plain_codec(dtype, order, tmp_path):
    pixels = noise((2, 45, 1100), dtype)
    layouts = [{"tile": (32, 48)}, {"rowsperstrip": 7, "planarconfig": "separate"}, {"planarconfig": "contig"}]
    for layout, codec in zip(layouts * 3, [None, "zlib", "zlib", "zlib", None, None, "zstd", "lzw", "packbits"]):
        stored = np.moveaxis(pixels, 0, -1) if layout.get("planarconfig") == "contig" else pixels
        # tifffile has no predictor for 64-bit integers.
        predictor = codec in ("zlib", "zstd", "lzw") and dtype not in ("u8", "i8")
        options = {"byteorder": order, "compression": codec, "predictor": predictor, "photometric": "minisblack"}
        tifffile.imwrite(tmp_path / "a.tif", stored, **layout, **options)
        assert np.array_equal(pixels_of(tmp_path / "a.tif"), pixels), (layout, codec)


@pytest.mark.parametrize(
    ("codec", "dtype", "samples", "options"),
    [
        ("jpeg", "u1", 1, {}),
        ("jpeg", "u1", 3, {}),
        ("jpeg", "u2", 1, {"bitspersample": 12}),
        ("jpeg", "u2", 3, {"bitspersample": 12, "subsampling": (1, 1)}),
        *[
            ("jpeg", "u2", 1, {"compressionargs": {"lossless": True, "predictor": n, "bitspersample": 16}})
            for n in (1, 6, 7)
        ],
        *[
            (codec, dtype, samples, {})
            for codec in ("jpeg2000", "jpegxr", "png")
            for dtype in ("u1", "u2")
            for samples in (1, 3)
        ],
        ("jpeg2000", "i2", 1, {}),
        ("jpegxr", "f4", 1, {}),
        ("webp", "u1", 3, {}),
        ("lzma", "u2", 1, {}),
    ],
)
def test_picture_codecs(codec, dtype, samples, options, tmp_path):
    pixels = np.squeeze(noise((70, 90, samples), dtype, 250 if dtype == "u1" else 4000))
    for layout in ({"tile": (32, 48)}, {"rowsperstrip": 32}):
        photometric = "rgb" if samples == 3 else "minisblack"
        tifffile.imwrite(tmp_path / "a.tif", pixels, compression=codec, photometric=photometric, **layout, **options)
        theirs = tifffile.imread(tmp_path / "a.tif").reshape(70, 90, -1)
        if dtype == "f4":
            assert sums_of(tmp_path / "a.tif") == pytest.approx([theirs.sum(dtype=float)])
            continue
        error = pixels_of(tmp_path / "a.tif") - np.squeeze(np.moveaxis(theirs, -1, 0)).astype(int)
        assert np.abs(error).max() <= (3 if codec == "jpeg" and "compressionargs" not in options else 0)


def test_lzw_with_long_runs_full_tables_and_noise(tmp_path):
    random = np.random.default_rng(2)
    for levels, longest in [(1, 9), (2, 3), (3, 300), (256, 2), (256, 40)]:
        runs = np.repeat(random.integers(0, levels, 500_000, np.uint8), random.integers(1, longest, 500_000))
        pixels = runs[:500_000].reshape(500, 1000)
        tifffile.imwrite(tmp_path / "a.tif", pixels, compression="lzw", rowsperstrip=333)
        Image.fromarray(pixels).save(tmp_path / "b.tif", compression="tiff_lzw")
        assert np.array_equal(pixels_of(tmp_path / "a.tif"), pixels)
        assert np.array_equal(pixels_of(tmp_path / "b.tif"), pixels)


@pytest.mark.parametrize("bits", [1, 4, 10, 12, 14])
def test_packed_bits(bits, tmp_path):
    pixels = noise((9, 37), np.uint8 if bits < 8 else np.uint16, 2**bits)
    rows = np.unpackbits(pixels.astype(">u2").view(np.uint8), axis=1).reshape(9, 37, 16)[..., -bits:].reshape(9, -1)
    tifffile.imwrite(tmp_path / "a.tif", pixels, metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        file.pages[0].tags["BitsPerSample"].overwrite(bits)
        file.filehandle.seek(file.pages[0].dataoffsets[0])
        file.filehandle.write(np.packbits(rows, axis=1).tobytes())
    assert np.array_equal(pixels_of(tmp_path / "a.tif"), pixels)


@pytest.mark.parametrize(
    "change",
    [
        lambda a: (a / a.max()).astype("f4"),
        lambda a: a * 1e-7 - 6e-5,
        lambda a: (a.astype(int) - 32768).astype("i2"),
        lambda a: a.astype("u4") * 1000,
        lambda a: np.where(noise(a.shape, int, 100_000) == 0, np.resize([np.nan, np.inf, 1e30], a.shape), a).astype(
            "f4"
        ),
    ],
    ids=["unit range", "tiny and negative", "shifted", "wide", "outliers"],
)
def test_other_types_give_the_counts_of_grey_levels(change, nuclear, stained, tmp_path):
    result = Result(save(tmp_path / "a.ome.tif", change(nuclear)), tmp_path)
    assert result.counts["total"] == pytest.approx(stained.counts["total"], rel=0.01)
    assert result.counts["cd3"] == pytest.approx(stained.counts["cd3"], rel=0.05)


def test_given_statistics_bring_their_grey_scale(nuclear, tmp_path):
    whole = Result(save(tmp_path / "a.ome.tif", nuclear / np.float32(9999)), tmp_path / "a")
    dim = save(tmp_path / "b.ome.tif", nuclear[:300, :300] / np.float32(99999))
    part = Result(dim, tmp_path / "b", "--statistics", tmp_path / "a/summary.json")
    assert np.abs(part.image[0] - whole.image[0, :300, :300] / 10).max() < 1


@pytest.mark.parametrize("axes", ["TZCYX", "CZTYX", "ZTCYX"])
@pytest.mark.parametrize("kind", ["ome", "imagej", "shaped"])
def test_stacks(axes, kind, tmp_path):
    stack = noise((2, 4, 3, 20, 30))
    stack[:, 1] *= 3
    axes = "TZCYX" if kind == "imagej" else axes
    options = {"photometric": "minisblack", "metadata": {"axes": axes}, kind: True}
    tifffile.imwrite(tmp_path / "a.tif", stack.transpose(["TZCYX".index(axis) for axis in axes]), **options)
    path = tmp_path / "a.tif"
    assert sums_of(path) == stack.sum((0, 1, 3, 4)).tolist()
    assert np.array_equal(pixels_of(path), stack[0, 1])
    assert np.array_equal(pixels_of(path, "--z", 3, "--t", 1), stack[1, 3])
    assert np.array_equal(pixels_of(path, "--z", "max"), stack[0].max(0))
    assert "0 to 3" in refusal("convert", path, "-o", tmp_path / "b.tif", "--z", 4)


def test_the_plane_in_focus_is_stained(nuclear, stained, tmp_path):
    def blurred(steps):
        return np.mean([np.roll(nuclear, (y, x), (0, 1)) for x in range(steps) for y in range(steps)], 0)

    stack = np.stack([blurred(4), blurred(3), blurred(2), nuclear, blurred(2)]).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.ome.tif", stack, metadata={"axes": "ZYX", "PhysicalSizeX": 1})
    result = Result(tmp_path / "a.ome.tif", tmp_path)
    assert result.rows == stained.rows
    assert "number 3" in result.summary["notices"][0]


@pytest.mark.parametrize(("size", "unit"), [(500, "nm"), (5e-7, "m"), (5e-6, "dm"), (5000, "Å"), (0.5 / 25.4, "thou")])
def test_length_units(size, unit, tmp_path):
    tifffile.imwrite(tmp_path / "a.ome.tif", noise((8, 8)), metadata={"PhysicalSizeX": size, "PhysicalSizeXUnit": unit})
    assert info_of(tmp_path / "a.ome.tif")["pixel_size_um"] == pytest.approx(0.5)


def test_series_get_results_but_labels_and_smaller_copies_do_not(nuclear, tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(np.full((40, 50, 3), 200, np.uint8), metadata={"Name": "label image"})
        file.write(nuclear[:400, :400], metadata={"PhysicalSizeX": 1}, subifds=1, tile=(128, 128))
        file.write(nuclear[:400:2, :400:2], subfiletype=1, tile=(128, 128))
        file.write(nuclear[:400:2, :400:2], metadata={"PhysicalSizeX": 2})
        file.write(nuclear[400:600, 500:700], metadata={"PhysicalSizeX": 1})
        file.write(nuclear[400:598:3, 500:698:3], metadata={"PhysicalSizeX": 1, "Name": "a.czi #5"})
    succeed("stain", tmp_path / "a.ome.tif", "-o", tmp_path)
    assert [row["scene"] for row in table_of(tmp_path / "cohort.csv")] == ["1", "3"]
    assert np.array_equal(tifffile.imread(tmp_path / "scene-3/stain.ome.tif")[0], nuclear[400:600, 500:700])


@pytest.mark.parametrize("xml_in", ["companion", "first", "all"])
def test_several_files_are_one_slide(xml_in, nuclear, tmp_path):
    planes = np.stack([nuclear[:200, :300] // 2, nuclear[:200, :300]])
    write_parts(tmp_path, planes, xml_in)
    for path in list(tmp_path.iterdir()):
        assert np.array_equal(pixels_of(path), planes)
    succeed("stain", tmp_path, "-o", tmp_path / "out")
    assert [row["channel"] for row in table_of(tmp_path / "out/cohort.csv")] == ["405"]
    assert len(succeed("stain", "--list", *tmp_path.glob("*.tif"), "-o", tmp_path / "out").splitlines()) == 1
    (tmp_path / "c1.ome.tif").unlink()
    assert "c1.ome.tif is missing" in refusal("info", tmp_path / "c0.ome.tif")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("axes", "one_directory"), [("CYX", False), ("CYX", True), ("ZYX", False)])
def test_imagej_labels_and_stacks_past_4_gb(order, axes, one_directory, tmp_path):
    stack, labels = noise((3, 20, 30)), ["CD3 µ", "DAPI\nmore", "CD8"]
    metadata = {"axes": axes, "Labels": labels, "Info": "first", "unit": "nm"}
    options = {"byteorder": order, "truncate": one_directory, "resolution": (0.002, 0.002), "metadata": metadata}
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, **options)
    info = info_of(tmp_path / "a.tif")
    assert [channel["name"] for channel in info["channels"]] == ["CD3 µ", "DAPI", "CD8"]
    assert info["pixel_size_um"] == pytest.approx(0.5)
    assert np.array_equal(pixels_of(tmp_path / "a.tif"), stack)


def test_a_qptiff_pyramid_with_markers(tmp_path):
    stack = noise((2, 64, 80), np.uint8)
    with tifffile.TiffWriter(tmp_path / "a.qptiff") as file:
        pages = [(stack[0], "FullResolution", "Blue", "DAPI"), (stack[1], "FullResolution", "Cy5", "CD8")]
        pages += [
            (noise((64, 80, 3), np.uint8), "Thumbnail", "", ""),
            (stack[0, ::2, ::2], "ReducedResolution", "", ""),
        ]
        for pixels, kind, name, marker in pages:
            fields = f"<ImageType>{kind}</ImageType><Name>{name}</Name><Biomarker>{marker}</Biomarker>"
            description = f"<PerkinElmer-QPI-ImageDescription>{fields}</PerkinElmer-QPI-ImageDescription>"
            file.write(pixels, description=description, metadata=None, resolution=(1e4, 1e4), resolutionunit=3)
    assert info_of(tmp_path / "a.qptiff")["channels"] == [
        {"name": "Blue", "alias": "DAPI"},
        {"name": "Cy5", "alias": "CD8"},
    ]
    assert np.array_equal(Result(tmp_path / "a.qptiff", tmp_path).image[0], stack[0])


def test_aperio_jpeg_2000_in_ycbcr(tmp_path):
    rgb = noise((64, 64, 3), np.uint8, 250)
    tile = imagecodecs.jpeg2k_encode(np.asarray(Image.fromarray(rgb).convert("YCbCr")), codecformat="j2k", mct=False)
    options = {"tile": (64, 64), "compression": 33003, "description": "Aperio 1|MPP = 0,25|Top = 1", "metadata": None}
    tifffile.imwrite(tmp_path / "a.svs", iter([tile]), shape=rgb.shape, dtype=rgb.dtype, photometric="rgb", **options)
    assert np.abs(pixels_of(tmp_path / "a.svs") - rgb.transpose(2, 0, 1).astype(int)).max() <= 3
    assert info_of(tmp_path / "a.svs")["pixel_size_um"] == 0.25


def png_of(width, height, interlaced, rows):
    def chunk(name, body):
        return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 16, 0, 0, 0, interlaced))
    data = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in rows))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", data) + chunk(b"IEND", b"")


def test_png_and_jpeg(tmp_path):
    deep = noise((300, 41), most=60000)
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
    rows = [row for y, x, down, across in passes for row in deep[y::down, x::across]]
    (tmp_path / "a.png").write_bytes(png_of(41, 300, True, rows))
    assert np.array_equal(pixels_of(tmp_path / "a.png"), deep)
    picture = Image.fromarray(noise((300, 41, 3), np.uint8, 250))
    for name, mode in [("png", "RGB"), ("png", "RGBA"), ("png", "LA"), ("png", "P"), ("jpg", "L"), ("jpg", "RGB")]:
        path = tmp_path / f"b.{name}"
        picture.convert(mode).save(path, dpi=(25400, 25400), progressive=mode == "L")
        theirs = np.atleast_3d(Image.open(path).convert("RGB" if mode == "P" else mode))
        assert np.array_equal(pixels_of(path), np.squeeze(theirs.transpose(2, 0, 1))), mode
        assert info_of(path)["pixel_size_um"] == 1
        path.write_bytes(path.read_bytes()[:-500])
        assert "truncated" in refusal("info", path, "--sums")
    (tmp_path / "a.png").write_bytes(png_of(200_000, 200_000, False, rows))
    assert "truncated" in refusal("info", tmp_path / "a.png")


def test_fluorescence_saved_in_colour_is_stained_and_brightfield_is_not(nuclear, tmp_path):
    grey = np.minimum(nuclear[100:500, 200:700] // 32, 255).astype(np.uint8)
    expected = Result(save(tmp_path / "grey.ome.tif", grey), tmp_path).rows
    path, black = tmp_path / "a.png", np.zeros_like(grey)
    for colours, options in [
        ([grey] * 3, []),
        ([black, black, grey], []),
        ([grey[::-1], black, grey], ["--channel", "Blue"]),
    ]:
        Image.fromarray(np.dstack(colours)).save(path)
        assert Result(path, tmp_path, "--pixel-size", 1, *options).rows == expected
    assert "2 (blue)" in refusal("stain", path, "-o", tmp_path, "--pixel-size", 1)
    tinted = Image.fromarray(255 - grey).convert("P")
    tinted.putpalette([level for index in range(256) for level in (0, 0, 255 - index)])
    tinted.save(path)
    assert Result(path, tmp_path, "--pixel-size", 1).rows == expected
    for pixels in (np.where(grey > 40, 110 + grey // 2, 0).astype(np.uint8), grey.astype(np.uint16) + 2000):
        imagecodecs.imwrite(path, np.dstack([pixels] * 3))
        assert Result(path, tmp_path, "--pixel-size", 1).counts["total"] > len(expected) / 2
    stained_purple = 255 - np.dstack([grey // 2, grey, grey // 3])
    for name, pixels in [("a.jpg", stained_purple), ("a.tif", stained_purple.astype(np.uint16) * 16)]:
        imagecodecs.imwrite(tmp_path / name, pixels)
        assert "brightfield" in refusal("stain", tmp_path / name, "-o", tmp_path / "out")


def test_training_on_floats_shares_a_scale_within_a_slide(slide, tmp_path):
    channels = tifffile.imread(slide)[:, :300]
    parts = [channels[:, :, :500], channels[:, :, 500:] // 3]
    figures = []
    for kind, unit in [("u2", 1), ("f4", 2**-14)]:
        paths = [
            save(tmp_path / f"{i}.ome.tif", (part * unit).astype(kind), names=("DAPI", "CD3", "CD8"))
            for i, part in enumerate(parts)
        ]
        succeed("train", "--group", *paths, "-o", tmp_path / f"{kind}.model", "--steps", 2, "--crop", 48)
        succeed("evaluate", tmp_path / "u2.model", "--group", *paths, "-o", tmp_path / kind)
        figures.append(json.loads((tmp_path / kind / "evaluation.json").read_text()))
    assert figures[0]["cells"] > 1000
    assert figures[1]["regions"] == figures[0]["regions"]
    assert figures[1]["cd3"]["psnr_db"] == pytest.approx(figures[0]["cd3"]["psnr_db"], abs=0.01)
