"""Small sound files of every kind that the program parses, to mutate. Run it to write libFuzzer's corpus folders."""

import json
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile

sys.path.append(str(Path(__file__).resolve().parents[2] / "tools/benchmarks"))
from czi_writer import JPEG, RAW, ZSTD, ZSTD_SPLIT, Subblock, metadata, write_czi  # noqa: E402

GREY = (np.arange(20 * 24).reshape(20, 24) % 7 * 30).astype(np.uint16)
COLOUR = np.dstack([GREY, GREY // 2, GREY // 3]).astype(np.uint8)
STACK = np.broadcast_to(GREY[:4, :6], (2, 2, 2, 4, 6))


def write_czis(folder):
    for compression in (RAW, ZSTD, ZSTD_SPLIT):
        places = [{"M": 1}, {"M": 0}, {"C": 1, "Z": 1}, {"S": 1, "H": 1}]
        blocks = [
            Subblock(GREY[:6, :9], 5 * i, i, axes, compression, valid=GREY[:6, :9] > 0) for i, axes in enumerate(places)
        ]
        write_czi(folder / f"{compression}.czi", blocks, metadata(["DAPI", "CD3"], 1, ["a", "b"]))
    write_czi(folder / "colour.czi", [Subblock(COLOUR[:4, :4]), Subblock(COLOUR, axes={"C": 1}, compression=JPEG)], "")


def write_tiffs(folder):
    plain = {"photometric": "minisblack"}
    akoya = "<PerkinElmer-QPI-ImageDescription><ImageType>FullResolution</ImageType><Name>DAPI</Name>"
    kinds = {
        "raw": (GREY, {"byteorder": ">", "rowsperstrip": 7}),
        "tiled": (GREY, {"tile": (16, 16), "compression": "zlib", "predictor": True, "bigtiff": True}),
        "float": (GREY.astype("f4"), {"compression": "zlib", "predictor": True}),
        "lzw": (GREY, {"compression": "lzw", "predictor": True, "rowsperstrip": 16}),
        "zstd": (GREY, {"compression": "zstd", "rowsperstrip": 16}),
        "half": (GREY[:4].astype("f2"), {}),
        "bits": (GREY > 0, {}),
        "apart": (COLOUR.transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": "separate", "compression": "lzw"}),
        "jpeg": (COLOUR, {"compression": "jpeg", "description": "Aperio|MPP = 0.5", "metadata": None}),
        "jpeg12": (GREY, {"compression": "jpeg", "bitspersample": 12}),
        "jpeg2000": (COLOUR, {"compression": "jpeg2000"}),
        "png": (GREY, {"compression": "png"}),
        "shaped": (STACK, {"metadata": {"axes": "TCZYX"}, **plain}),
        "imagej": (
            STACK[0],
            {"imagej": True, "truncate": True, "metadata": {"Labels": ["a", "b", "c", "d"], "unit": "um"}},
        ),
        "ome": (STACK[0], {"ome": True, **plain}),
        "akoya": (GREY[:4], {"description": akoya + "</PerkinElmer-QPI-ImageDescription>", "metadata": None}),
    }
    for name, (pixels, options) in kinds.items():
        tifffile.imwrite(folder / f"{name}.tif", pixels, **options)
    imagecodecs.imwrite(folder / "picture.png", GREY)
    imagecodecs.imwrite(folder / "picture.jpg", COLOUR)


def write_ome(folder):
    """The XML alone; the TIFF that it names goes in ../parts."""
    (folder.parent / "parts").mkdir(exist_ok=True)
    tifffile.imwrite(folder.parent / "parts/a.tif", STACK, photometric="minisblack")
    image = (
        '<Image Name="a"><Pixels DimensionOrder="XYZCT" SizeX="6" SizeY="4" SizeC="2" SizeZ="2" SizeT="2" '
        'PhysicalSizeX="1" PhysicalSizeXUnit="nm"><Channel Name="DAPI" SamplesPerPixel="1"/>'
        '<TiffData IFD="0" PlaneCount="7"><UUID FileName="a.tif">1</UUID></TiffData>'
        '<TiffData FirstC="1" FirstZ="1" FirstT="1" IFD="7"><UUID FileName="a.tif">1</UUID></TiffData></Pixels></Image>'
    )
    (folder / "set").write_text(f"<OME>{image * 2}</OME>")
    (folder / "part").write_text('<OME UUID="1"><BinaryOnly MetadataFile="a.tif"/></OME>')


def write_deep_jpegs(folder):
    for index, pixels in enumerate([GREY, COLOUR.astype(np.uint16)]):
        for lossless in (False, True):
            data = imagecodecs.jpeg8_encode(pixels, bitspersample=12, lossless=lossless, subsampling="444")
            (folder / f"{index}-{lossless}").write_bytes(data + bytes((len(data) + index) % 2))  # odd means colour


def write_regions(folder):
    rings = [[[1, 1], [90, 5.5], [50, 120], [1, 1]], [[40, 20], [50, 20], [45, 30], [40, 20]]]
    shapes = [{"type": "Polygon", "coordinates": rings}, {"type": "MultiPolygon", "coordinates": [rings]}]
    properties = {"name": "a", "objectType": "annotation", "classification": {"names": ["b", "c"]}}
    geometry = {"type": "GeometryCollection", "geometries": shapes}
    features = [{"type": "Feature", "id": 1, "geometry": geometry, "properties": properties}]
    (folder / "a").write_text(json.dumps({"type": "FeatureCollection", "features": features}))


WRITERS = {
    "czi": write_czis,
    "tiff": write_tiffs,
    "ome": write_ome,
    "deep-jpeg": write_deep_jpegs,
    "lzw": lambda folder: (folder / "a").write_bytes(
        imagecodecs.lzw_encode(np.random.default_rng(1).integers(0, 9, 16000, np.uint8).tobytes())
    ),
    "regions": write_regions,
    "table": lambda folder: (folder / "a").write_text('Title\n\n"Region";X (mm)\nA1;"1,5"\r\nB;-2e3\n'),
    "settings": lambda folder: (folder / "a").write_text("\ufeff[a]\nPort = 1 # b\r\npixel_size='0,5'\n"),
}

if __name__ == "__main__":
    for parser, write in WRITERS.items():
        (Path(sys.argv[1]) / parser).mkdir(parents=True, exist_ok=True)
        write(Path(sys.argv[1]) / parser)
