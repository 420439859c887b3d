#!/usr/bin/env python3
"""Times reading beside tifffile and pylibCZIrw, writing a pyramid beside libvips, and the refusal of absurd headers.

It needs GNU time, pyvips[binary] and the packages in .ci/requirements.txt. Our times are of the whole process; a
peer's leave out Python's start and imports.
"""

import argparse
import json
import os
import struct
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from czi_writer import JPEG_XR, RAW, ZSTD_SPLIT, Subblock, comb, metadata, write_czi
from program import PROGRAM, output_of, run_ours

CORES = len(os.sched_getaffinity(0))
ROUNDS = 3


def compare(label: str, ours: list[object], peer: Callable[[], object], **facts: object) -> str:
    """The best of some rounds, taken in turn."""
    runs, peer_seconds = [], []
    for _ in range(ROUNDS):
        runs.append(run_ours(*ours))
        start = time.perf_counter()
        peer()
        peer_seconds.append(time.perf_counter() - start)
    seconds, megabytes, output = min(runs)
    figures = {"ours_s": round(seconds, 3), "peer_s": round(min(peer_seconds), 3), "ours_mb": megabytes}
    print(json.dumps({"work": label, **figures, "ratio": round(min(peer_seconds) / seconds, 2), **facts}), flush=True)
    return output


def compare_reading(label: str, path: Path, peer: Callable[[], object], pixels: Any) -> None:
    output = compare(
        f"read {label}", ["info", path, "--sums", "--json"], peer, file_mb=round(path.stat().st_size / 1e6)
    )
    ours = sum(channel["sum"] for channel in json.loads(output)["channels"])
    if not abs(ours / int(pixels.sum(dtype=np.uint64)) - 1) < 1e-3:
        raise RuntimeError(f"the sums of {label} differ")


def time_tiffs(pixels: Any, scratch: Path) -> None:
    grey = np.minimum(np.maximum(pixels, 430) - 430 >> 4, 255).astype(np.uint8)  # with the background at 0
    colour = 255 - np.dstack([grey[::2, ::2]] * 3) // np.array([2, 1, 3], np.uint8)
    path = scratch / "a.tif"
    for image, codecs in [(pixels, ["zlib", "zstd", "lzw"]), (grey, ["zlib", "lzw"]), (colour, ["jpeg", "jpeg2000"])]:
        out = np.ones_like(image)
        for codec in codecs:
            tile = (512, 512) if image.ndim == 2 else (240, 240)
            tifffile.imwrite(path, image, tile=tile, compression=codec, predictor=image.ndim == 2, maxworkers=CORES)

            def peer(out: Any = out) -> None:
                tifffile.imread(path, out=out, maxworkers=CORES)

            compare_reading(f"TIFF {image.dtype} {image.shape} {codec}", path, peer, out)


def time_czis(pixels: Any, scratch: Path) -> None:
    from pylibCZIrw import czi

    path = scratch / "a.czi"
    for name, compression in [("JPEG XR", JPEG_XR), ("zstd", ZSTD_SPLIT), ("raw", RAW)]:
        corners = enumerate(comb(pixels.shape[1], pixels.shape[0], 2752, 2208))
        frames = (
            Subblock(pixels[y : y + 2208, x : x + 2752].copy(), x, y, {"M": m}, compression) for m, (x, y) in corners
        )
        write_czi(path, frames, metadata(["H3342"], 0.227))

        def peer() -> None:
            with czi.open_czi(str(path)) as file:
                file.read()

        compare_reading(f"CZI {name}", path, peer, pixels)


def time_writing(pixels: Any, scratch: Path) -> None:
    import pyvips

    source, ours, theirs = (scratch / name for name in ("a.tif", "ours.ome.tif", "theirs.tif"))
    pyvips.cache_set_max(0)
    options = {"tile": True, "tile_width": 512, "tile_height": 512, "pyramid": True, "subifd": True, "bigtiff": True}
    for image in (pixels, np.minimum(np.maximum(pixels, 430) - 430 >> 4, 255).astype(np.uint8)):
        tifffile.imwrite(source, image, tile=(512, 512))

        def peer() -> None:
            pyvips.Image.tiffload(source).tiffsave(
                theirs, compression="deflate", predictor="horizontal", level=1, **options
            )

        version = ".".join(str(pyvips.version(part)) for part in range(3))
        compare(f"write {image.dtype} pyramid", ["convert", source, "-o", ours, "-q"], peer, libvips=version)
        print(json.dumps({"ours_file_mb": ours.stat().st_size / 1e6, "peer_file_mb": theirs.stat().st_size / 1e6}))


def absurd_files(scratch: Path) -> Iterator[tuple[str, bytes]]:
    small, path = np.ones((32, 32), np.uint16), scratch / "small"
    layouts: list[dict[str, Any]] = [{}, {"compression": "zlib"}, {"compression": "lzw"}, {"tile": (16, 16)}]
    for side in (16_000, 200_000, 2**31 - 1):
        for layout in layouts:
            tifffile.imwrite(path, small, **layout)
            with tifffile.TiffFile(path, mode="r+") as file:
                for tag in file.pages.first.tags.values():
                    if tag.name in ("ImageWidth", "ImageLength", "RowsPerStrip"):
                        tag.overwrite(side, dtype=4)
            yield f"TIFF {layout} {side}", path.read_bytes()
        for compression in (RAW, JPEG_XR, ZSTD_SPLIT):
            czi = write_czi(path, [Subblock(small, compression=compression)], "").read_bytes()
            yield (
                f"CZI {compression} {side}",
                czi.replace(struct.pack("<ifi", 32, 0, 32), struct.pack("<ifi", side, 0, side)),
            )
        png = bytes(imagecodecs.png_encode(small))
        header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
        yield f"PNG {side}", png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
        for axis in "XCZ":
            tifffile.imwrite(path, small, ome=True)
            xml = str(tifffile.tiffcomment(path)).replace(f'Size{axis}="', f'Size{axis}="{side}0000')
            tifffile.tiffcomment(path, xml)
            yield f"OME Size{axis} {side}", path.read_bytes()
        tifffile.imwrite(path, small, description=f"ImageJ=1\nimages={side}\nslices={side}\n", metadata=None)
        yield f"ImageJ {side}", path.read_bytes()
    jpeg = bytes(imagecodecs.jpeg8_encode(small.astype(np.uint8)))
    for kind in (b"\xc0", b"\xc2"):
        for side in (2000, 16_000, 65_000):
            yield (
                f"JPEG {kind!r} {side}",
                jpeg.replace(b"\xc0\0\x0b\x08\0 \0 ", kind + b"\0\x0b\x08" + struct.pack(">HH", side, side)),
            )


def time_refusals(scratch: Path) -> None:
    runs = []
    for label, data in absurd_files(scratch):
        (scratch / "absurd").write_bytes(data)
        seconds, megabytes, message = run_ours(
            "stain", scratch / "absurd", "-o", scratch / "out", "--pixel-size=1", "-q"
        )
        if not message.startswith("scanstain: "):
            raise RuntimeError(f"{label} was not refused: {message}")
        runs.append((seconds, megabytes, label))
    print(json.dumps({"refused": len(runs), "slowest": max(runs), "largest": max(runs, key=lambda run: run[1])}))


def main() -> None:
    tasks = {"tiff": time_tiffs, "czi": time_czis, "write": time_writing}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=[*tasks, "refusals"])
    parser.add_argument("--side", type=int, default=16_000, help="of the synthetic slide, in pixels")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch, side = Path(name), arguments.side
        output_of(
            PROGRAM, "synth", "-o", scratch / "slide.tif", "--width", side, "--height", side, "--pixel-size=0.227", "-q"
        )
        pixels = np.minimum(tifffile.imread(scratch / "slide.tif"), 16383)
        for task in arguments.tasks:
            tasks[task](pixels, scratch) if task in tasks else time_refusals(scratch)


if __name__ == "__main__":
    main()
